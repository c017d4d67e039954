package names_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http2/hpack"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/names"
)

const wholeSegments = 1460

func TestEachProtocolOnAnyPort(t *testing.T) {
	untested := map[string]bool{}
	for app := names.HTTP2; app.String() != ""; app++ {
		untested[app.String()] = app != names.FTPData
		if parsed, err := names.ParseApp(strings.ToUpper(app.String())); parsed != app || len(app.String()) > names.MaxAppName {
			t.Errorf("%v is parsed as %v, %v", app, parsed, err)
		}
	}
	for _, d := range testcap.Dialogues() {
		untested[d.App] = false
		for _, port := range []string{"21", "25", "80", "110", "123", "443", "502", "50000"} {
			frames := d.Frames(client, "10.0.0.2:"+port, wholeSegments)
			expect(t, frames, d.App+" [] ")
			if !d.UDP {
				expect(t, frames[2:], d.App+" [] ") // without the handshake
			}
		}
	}
	for app, isUntested := range untested {
		if isUntested {
			t.Errorf("%s has no dialogue", app)
		}
	}
}

func TestProtocolsInSegmentsOfAnySizeAndOrder(t *testing.T) {
	overTCP := slices.DeleteFunc(testcap.Dialogues(), func(d testcap.Dialogue) bool { return d.UDP })
	for _, d := range overTCP {
		expect(t, d.Frames(client, server, 1), d.App+" [] ")
	}
	testcap.CheckProperty(t, func(t *rapid.T) {
		d := rapid.SampledFrom(overTCP).Draw(t, "dialogue")
		frames := d.Frames(client, server, rapid.IntRange(1, 40).Draw(t, "size"))
		expect(t, append(frames[:2:2], rapid.Permutation(frames[2:]).Draw(t, "order")...), d.App+" [] ")
	})
}

func TestTheFirstProtocolCounts(t *testing.T) {
	hello := testcap.Hello{Name: "a.example"}
	const stun = ">\x00\x01\x00\x00\x21\x12\xa4\x42transaction!"
	for _, d := range []testcap.Dialogue{
		{App: "smtp", Messages: []string{"<220 hi\r\n", ">EHLO me\r\n", "<250 STARTTLS\r\n", ">STARTTLS\r\n", "<220 go\r\n"}},
		{App: "ftp", Messages: []string{"<220 hi\r\n", ">AUTH TLS\r\n", "<234 go\r\n"}},
		{App: "postgresql", Messages: []string{">\x00\x00\x00\x08\x04\xd2\x16\x2f", "<S"}},
		{App: "http", Messages: []string{">CONNECT a.example:443 HTTP/1.1\r\n\r\n", "<HTTP/1.1 200 OK\r\n\r\n"}},
		{App: "tls", Messages: []string{">\x05\x01\x00", "<\x05\x00"}},
	} {
		d.Messages = append(d.Messages, ">"+string(hello.Record()))
		expect(t, d.Frames(client, server, wholeSegments), d.App+" [a.example] "+testcap.ExampleJA4)
	}
	call := testcap.Dialogue{UDP: true, Messages: []string{stun, ">\x17\xfe\xfd\x00\x01\x00\x00\x00\x00\x00\x01\x00\x02ab"}}
	expect(t, call.Frames(client, server, 0), "stun [] ")
}

func TestDoubtfulSessionsHaveNoProtocol(t *testing.T) {
	const rtp = ">\x80\x00\x00\x01\x00\x00\x01\x00SSRC"
	for what, d := range map[string]testcap.Dialogue{
		"a greeting of FTP or SMTP":   {Messages: []string{"<220 ftp.example ready\r\n", ">QUIT\r\n", "<221 Bye\r\n"}},
		"a login of FTP or POP3":      {Messages: []string{">USER ann\r\n", ">PASS secret\r\n"}},
		"an echo":                     {Messages: []string{">USER ann\r\n", "<USER ann\r\n"}},
		"IRC":                         {Messages: []string{">USER ann 0 * :Ann\r\n", "<:irc.example 001 ann :Hi\r\n"}},
		"NNTP":                        {Messages: []string{"<200 news\r\n", ">LIST\r\n", "<215 list\r\n"}},
		"S7, which begins like RDP":   {Messages: []string{">\x03\x00\x00\x16\x11\xe0\x00\x00\x00\x01\x00\xc1\x02\x01\x00\xc2\x02\x01\x02\xc0\x01\x09"}},
		"a banner inside of a file":   {Messages: append(slices.Repeat([]string{"<" + strings.Repeat("~", 100)}, 10), "<SSH-2.0-x\r\n")},
		"SSDP":                        {UDP: true, Messages: []string{"<HTTP/1.1 200 OK\r\nST: upnp:rootdevice\r\n\r\n"}},
		"one packet of RTP, repeated": {UDP: true, Messages: []string{rtp, rtp, rtp, rtp}},
		"NTP without an answer":       {UDP: true, Messages: []string{">\x23" + strings.Repeat("\x00", 47)}},
	} {
		t.Run(what, func(t *testing.T) { expect(t, d.Frames(client, server, wholeSegments), " [] ") })
	}
}

func TestRandomPayloadsHaveNoProtocol(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	ports := []int{21, 23, 67, 69, 123, 443, 502, 1194, 1883, 3306, 3478, 5004, 5432, 51820}
	sizes := []int{8, 14, 20, 32, 48, 92, 148, 172, 516}
	var frames [][]byte
	const sessions = 4000
	for i := range sessions {
		d := testcap.Dialogue{UDP: i%2 == 0}
		for range 16 {
			message := make([]byte, 1+sizes[random.IntN(len(sizes))])
			_, _ = source.Read(message)
			message[0] = "<>"[random.IntN(2)]
			d.Messages = append(d.Messages, string(message))
		}
		own := d.Frames(fmt.Sprint("10.0.0.1:", 10000+i), fmt.Sprint("10.0.0.2:", ports[random.IntN(len(ports))]), wholeSegments)
		frames = append(frames, own[2*random.IntN(2):]...)
	}
	expect(t, frames, slices.Repeat([]string{" [] "}, sessions)...)
}

// requestsOf returns the frames of a request for each host, from one encoder.
func requestsOf(hosts ...string) (requests []string) {
	const data, headers, continuation, endHeaders, padded, priority = 0, 1, 9, 4, 8, 0x20
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for _, host := range hosts {
		block.Reset()
		for _, field := range [][2]string{{":method", "POST"}, {"x-host", "decoy.example"}, {":authority", host}, {"x-empty", ""}} {
			_ = encoder.WriteField(hpack.HeaderField{Name: field[0], Value: field[1]})
		}
		head, tail := block.String()[:block.Len()/2], block.String()[block.Len()/2:]
		requests = append(requests, testcap.HTTP2Frame(headers, padded|priority, "\x02prior"+head+"\x00\x00")+
			testcap.HTTP2Frame(continuation, endHeaders, tail)+testcap.HTTP2Frame(data, 1, "\x41\x0cbody.example"))
	}
	return requests
}

func TestTheHostsOfHTTP2(t *testing.T) {
	const headers, endHeaders = 1, 4
	stream := testcap.HTTP2Preface + strings.Join(requestsOf("A.example:8080", "b.example", "b.example", "[::1]:80"), "") +
		testcap.HTTP2Frame(headers, endHeaders, "\x40\x04host\x09c.example"+"\x40\x01x\x01y"+"\x0f\x30\x09d.example"+"\x0f\x2f\x09x.example")
	const upgrade = "GET / HTTP/1.1\r\nHost: first.example\r\nUpgrade: h2c\r\n\r\n"
	testcap.CheckProperty(t, func(t *rapid.T) {
		size := rapid.IntRange(1, 300).Draw(t, "size")
		expect(t, testcap.Segments(client, server, []byte(stream), size), "http2 [a.example b.example [::1] c.example d.example] ")
		expect(t, testcap.Dialogue{Messages: []string{">" + upgrade, "<HTTP/1.1 101 OK\r\n\r\n", ">" + stream}}.Frames(client, server, size),
			"http [first.example a.example b.example [::1] c.example d.example] ")
	})
}

func TestHTTP2AfterAHole(t *testing.T) {
	d := testcap.Dialogue{Messages: []string{">" + testcap.HTTP2Preface}}
	for _, request := range requestsOf("a.example", "lost.example", "b.example") {
		d.Messages = append(d.Messages, ">"+request)
	}
	expect(t, slices.Delete(d.Frames(client, server, wholeSegments), 4, 5), "http2 [a.example b.example] ")
}
