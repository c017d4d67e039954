package names

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/split/names/signature"
)

var webPorts, dnsPorts = Ports{40000, 8443}, Ports{40000, 53}

// A recorder is a parser for one direction, which notes each name once.
type recorder struct {
	*Parser
	stream    Stream
	datagrams Datagrams
	names     []string
	app       App
	ja4       JA4
	random    []byte
	ech       bool
}

func newRecorder() *recorder {
	r := new(recorder)
	r.Parser = NewParser(1<<20, func(f *Finding) {
		r.app = f.App
		if len(f.Name) > 0 && !slices.Contains(r.names, string(f.Name)) {
			r.names = append(r.names, string(f.Name))
		}
		if f.Hello != nil {
			r.ja4, r.random, r.ech = cmp.Or(r.ja4, f.Hello.ja4()), bytes.Clone(f.Hello.Random), f.Hello.ECH
		}
	})
	return r
}

func (r *recorder) segments(ports Ports, segments ...[]byte) *recorder {
	for _, segment := range segments {
		r.ReadStream(&r.stream, ports, segment)
	}
	return r
}

func (r *recorder) packets(ports Ports, payloads ...[]byte) *recorder {
	for _, payload := range payloads {
		r.ReadDatagram(&r.datagrams, ports, payload)
	}
	return r
}

func (r *recorder) expect(t interface{ Errorf(string, ...any) }, what string, app App, names string) {
	if got := strings.Join(r.names, " "); got != names || r.app != app {
		t.Errorf("%s: got %v %q, want %v %q", what, r.app, got, app, names)
	}
}

func (r *recorder) held() int { return len(r.buffers.slots) - len(r.buffers.free) }

func texts(parts ...string) (list [][]byte) {
	for _, part := range parts {
		list = append(list, []byte(part))
	}
	return list
}

func TestNamesDoNotDependOnSegments(t *testing.T) {
	hello, long := testcap.Hello{Name: "TLS.example.", Padding: 1500}, strings.Repeat("x", 900)
	decoy := string(testcap.HTTPRequest("body.example"))
	for _, c := range []struct {
		ports  Ports
		stream string
		app    App
		names  string
	}{
		{webPorts, string(hello.Record()), TLS, "tls.example"},
		{webPorts, string(hello.Records(3)) + "\x14\x03\x03\x00\x01\x01", TLS, "tls.example"},
		{webPorts, "CONNECT proxied.example:443 HTTP/1.1\r\n\r\n" + string(hello.Record()), TLS, "proxied.example tls.example"},
		{webPorts, "GET /" + long + " HTTP/1.1\r\nCookie: " + long + "\r\nhOST:\tA.example:81 \r\n\r\n" +
			"POST / HTTP/1.0\nContent-Length: 51\nHost: [::1]:80\n\n" + decoy + "\r\n" +
			"PUT / HTTP/1.1\r\nTransfer-Encoding: gzip, Chunked\r\nHost: c.example\r\n\r\n33;x\r\n" + decoy + "\r\n0\r\nSum: 1\r\n\r\n" +
			"GET http://user:pw@d.example:8080/" + long + " HTTP/1.0\r\n\r\n", HTTP, "a.example [::1] c.example d.example"},
		{dnsPorts, string(testcap.DNSOverTCP(append(testcap.DNSQuery("a.example", "B.example"), make([]byte, 3000)...))) +
			string(testcap.DNSOverTCP(testcap.DNSQuery("c.example"))), DNS, "a.example b.example c.example"},
	} {
		testcap.CheckProperty(t, func(t *rapid.T) {
			r := newRecorder()
			for rest := []byte(c.stream); len(rest) > 0; {
				size := min(len(rest), rapid.IntRange(1, 5000).Draw(t, "size"))
				r.segments(c.ports, rest[:size])
				rest = rest[size:]
			}
			r.expect(t, "in segments", c.app, c.names)
			if c.app == TLS && (r.ja4.String() != testcap.ExampleJA4 || !r.stream.Finished()) || r.buffers.used != 0 {
				t.Errorf("JA4 %q, finished %v, %d bytes held", r.ja4, r.stream.Finished(), r.buffers.used)
			}
		})
	}
}

func TestStreamsThatBeginWithSomethingElse(t *testing.T) {
	hello, get := string(testcap.Hello{Name: "a.example"}.Record()), string(testcap.HTTPRequest("a.example"))
	for what, c := range map[string]struct {
		segments [][]byte
		app      App
		names    string
	}{
		"STARTTLS":       {texts("EHLO me\r\n", "STARTTLS\r\n", hello), TLS, "a.example"},
		"SOCKS":          {texts("\x05\x01\x00", "\x05\x01\x00\x01\x0a\x00\x00\x01\x01\xbb", get), HTTP, "a.example"},
		"a false start":  {texts("HELLO there", hello), TLS, "a.example"},
		"SQL Server":     {texts("\x12\x01\x01\x00\x00\x00\x00\x00" + hello), TLS, "a.example"},
		"PROXY 1":        {texts("PROXY TCP4 10.0.0.1 10.0.0.2 1 2\r\n" + get), HTTP, "a.example"},
		"PROXY 2":        {texts("\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x02ab" + get), HTTP, "a.example"},
		"half an upload": {texts("the end of a body", get), HTTP, "a.example"},
		"no version":     {texts("GET /HTTP/1.1\nHost: a.example\n\n"), HTTP, "a.example"},
		"a response":     {texts("HTTP/1.1 200 OK\r\nHost: a.example\r\n\r\n", get), HTTP, ""},
		"encrypted":      {texts("\x17\x03\x03\x00\x02ab"), TLS, ""},
		"RTSP":           {texts("OPTIONS rtsp://a.example/ RTSP/1.0\r\nHost: a.example\r\n\r\n"), NoApp, ""},
		"SSL 2":          {texts("\x80\x1c\x01\x03\x01\x00\x03\x00\x00\x00\x10\x00\x00\x2f0123456789abcdef"), TLS, ""},
		"never":          {append(slices.Repeat(texts("\x00noise"), maxMisses), []byte(get)), NoApp, ""},
	} {
		newRecorder().segments(webPorts, c.segments...).expect(t, what, c.app, c.names)
	}
}

func TestHoles(t *testing.T) {
	r := newRecorder().segments(webPorts, []byte("POST / HTTP/1.1\r\nHost: a.example\r\nContent-Length: 10\r\n\r\n12"))
	r.skipHole(&r.stream)
	r.segments(webPorts, []byte("GET / HTTP/1.1\r\nHost: b.example\r\n\r\nGET / HTTP/1.1\r\nHost: cut"))
	r.skipHole(&r.stream)
	r.segments(webPorts, slices.Repeat(texts("\x00noise\r\n"), 2*maxMisses)...).segments(webPorts, testcap.HTTPRequest("c.example"))
	r.expect(t, "HTTP", HTTP, "a.example b.example c.example")

	r = newRecorder().segments(webPorts, testcap.Hello{Name: "a.example", Random: [32]byte{7}}.Record()[:140])
	r.expect(t, "a snapped hello", TLS, "a.example")
	if r.ja4 != (JA4{}) || r.random[0] != 7 {
		t.Errorf("a snapped hello has JA4 %q and random %x", r.ja4, r.random)
	}
}

func TestDatagrams(t *testing.T) {
	compressed := append(testcap.DNSQuery("a.local"), "\x01b\xc0\x0e\x00\x01\x00\x01"...)
	compressed[5] = 2
	dtls := testcap.Hello{Name: "a.example"}.DTLSRecords(1000)[0]
	for what, c := range map[string]struct {
		ports   Ports
		payload []byte
		app     App
		names   string
	}{
		"mDNS":         {Ports{5353, 5353}, compressed, DNS, "a.local b.local"},
		"LLMNR":        {Ports{5355, 1}, testcap.DNSQuery("WPAD"), DNS, "wpad"},
		"another port": {webPorts, testcap.DNSQuery("a.example"), DNS, "a.example"},
		"NetBIOS":      {Ports{137, 137}, testcap.DNSQuery("FHFAEBEE"), NoApp, ""},
		"a loop":       {dnsPorts, append(testcap.DNSQuery("a")[:14], 0xc0, 12), NoApp, ""},
		"cut short":    {dnsPorts, testcap.DNSQuery("a.example")[:18], NoApp, ""},
		"odd bytes":    {dnsPorts, testcap.DNSQuery("\x1b[2J\\é\xff\u202e.x"), DNS, `\x1b[2j\x5cé\xff\xe2\x80\xae.x`},
		"SSDP":         {Ports{1, 1900}, []byte("M-SEARCH * HTTP/1.1\r\nHOST: 239.255.255.250:1900\r\n\r\n"), NoApp, "239.255.255.250"},
		"TURN":         {webPorts, append([]byte{0x40, 0, 1, 0}, dtls...), DTLS, "a.example"},
	} {
		newRecorder().packets(c.ports, c.payload).expect(t, what, c.app, c.names)
	}
}

func TestDTLSFragmentsInAnyOrder(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		records := testcap.Hello{Name: "a.example", Padding: 300}.DTLSRecords(rapid.IntRange(20, 600).Draw(t, "size"))
		r := newRecorder().packets(webPorts, rapid.Permutation(append(records, records[0])).Draw(t, "order")...)
		r.expect(t, "DTLS", DTLS, "a.example")
		if r.ja4.String() != "dd3"+testcap.ExampleJA4[3:] {
			t.Errorf("JA4 is %q", r.ja4)
		}
	})
}

func TestQUICFramesInAnyOrder(t *testing.T) {
	message := testcap.Hello{Name: "a.example", Padding: 1500}.Message()
	testcap.CheckProperty(t, func(t *rapid.T) {
		version := rapid.SampledFrom([]uint32{1, 0x6b3343cf, 0xff00001b, 0xff00001d}).Draw(t, "version")
		var frames, packets [][]byte
		for at := 0; at < len(message); {
			end := min(len(message), at+rapid.IntRange(50, 900).Draw(t, "size"))
			overlap := rapid.IntRange(0, at).Draw(t, "overlap")
			frames, at = append(frames, append([]byte{1, 0, 0}, testcap.CryptoFrame(at-overlap, message[at-overlap:end])...)), end
		}
		for some := range slices.Chunk(rapid.Permutation(frames).Draw(t, "order"), 2) {
			q := testcap.QUICInitial{Version: version, Connection: []byte("original"), Number: byte(len(packets)), Frames: slices.Concat(some...)}
			if len(packets) > 0 { // the server has answered
				q.Destination, q.Frames = []byte("server's"), append([]byte{2, 0, 0, 0, 0}, q.Frames...)
			}
			packets = append(packets, q.Packet())
		}
		if rapid.Bool().Draw(t, "coalesced") {
			packets = [][]byte{slices.Concat(packets...)}
		}
		r := newRecorder().packets(webPorts, packets...)
		r.expect(t, "QUIC", QUIC, "a.example")
		if r.ja4.String() != "q"+testcap.ExampleJA4[1:] || r.buffers.used != 0 {
			t.Errorf("JA4 is %q, and %d bytes are held", r.ja4, r.buffers.used)
		}
	})
}

func initial(connection string, offset int, data []byte) []byte {
	return testcap.QUICInitial{Version: 1, Connection: []byte(connection), Frames: testcap.CryptoFrame(offset, data)}.Packet()
}

func TestQUICConnections(t *testing.T) {
	a, b := testcap.Hello{Name: "a.example", Padding: 900, ECH: true}.Message(), testcap.Hello{Name: "b.example"}.Message()
	r := newRecorder().packets(webPorts, initial("original", 0, a[:500]), initial("retried", 500, a[500:]), initial("retried", 0, a[:500]))
	r.expect(t, "after a Retry", QUIC, "a.example")
	if !r.ech {
		t.Error("ECH was missed")
	}
	r.packets(webPorts, initial("another", 0, b)).expect(t, "from the same port", QUIC, "a.example b.example")
	newRecorder().packets(webPorts, initial("snapped", 0, b)[:200]).expect(t, "snapped", QUIC, "b.example")
	forged := initial("forged", 0, b)
	forged[len(forged)-1]++
	newRecorder().packets(webPorts, forged).expect(t, "a wrong tag", QUIC, "")
}

func TestJA4(t *testing.T) {
	of := func(h testcap.Hello) string { return newRecorder().segments(webPorts, h.Record()).ja4.String() }
	for alpn, want := range map[string]string{
		"h2": "h2", "http/1.1": "h1", "": "00", "x": "xx", "\xab": "ab", "\x20": "20", "\xab\xcd": "ad", "\x20\x61": "21",
		"\x30\xab": "3b", "\x61\x20": "60", "\x30\x31\xab\xcd": "3d", "\x30\xab\xcd\x31": "01",
	} {
		if got := of(testcap.Hello{ALPN: append([]byte{}, alpn...)}); got != "t13i1515"+want+testcap.ExampleJA4[10:] {
			t.Errorf("ALPN %q gives %s", alpn, got)
		}
	}
	unsigned := testcap.Hello{Name: "a"}.Record()
	unsigned[bytes.Index(unsigned, []byte{0, 16, 4, 3})+1] = 0
	bare := slices.Concat([]byte{22, 3, 0, 0, 42, 1, 0, 0, 38, 3, 0}, make([]byte, 36))
	for want, record := range map[string][]byte{"t13d1516h2_8daaf6152771_6d807ffa2a79": unsigned, "ts3i000000_000000000000_000000000000": bare} {
		got := newRecorder().segments(webPorts, record).ja4
		if parsed, err := ParseJA4(strings.ToUpper(want)); got.String() != want || parsed != got {
			t.Errorf("got %s and %s (%v), want %s", got, parsed, err, want)
		}
	}
	for _, wrong := range []string{"", "t13d1516h2_8daaf6152771", "t13d1516h2_8daaf6x52771_6d807ffa2a79", "ge11cn20enus_60ca1bd65281_ac95b44401"} {
		if _, err := ParseJA4(wrong); err == nil {
			t.Errorf("%q was accepted", wrong)
		}
	}
}

func TestHellosThatNeverEndCostNoOtherItsName(t *testing.T) {
	r, record := newRecorder(), testcap.Hello{Name: "a.example", Padding: 1500}.Record()
	var waiting [8]Stream
	for i := range 20_000 {
		r.ReadStream(new(Stream), webPorts, record[:1400])
		s := &waiting[i%len(waiting)]
		if i >= len(waiting) {
			r.ReadStream(s, webPorts, record[20:])
			r.ResetStream(s)
		}
		r.ReadStream(s, webPorts, record[:20])
	}
	if r.buffers.lost > 0 {
		t.Errorf("%d hellos were lost", r.buffers.lost)
	}
}

func TestHeldBytesStayWithinTheBudget(t *testing.T) {
	r, record := newRecorder(), testcap.Hello{Name: "a.example", Padding: 1500}.Record()
	streams := make([]Stream, 2000)
	for i := range streams {
		r.ReadStream(&streams[i], webPorts, record[:1400])
	}
	if r.buffers.used > r.buffers.budget || r.held() == len(streams) || r.buffers.lost > 0 {
		t.Errorf("%d bytes in %d holds, and %d lost", r.buffers.used, r.held(), r.buffers.lost)
	}
	r.ReadStream(&streams[0], webPorts, record[1400:])
	r.expect(t, "the oldest", TLS, "")
	if r.buffers.lost != 1 {
		t.Errorf("%d are lost", r.buffers.lost)
	}
	r.ReadStream(&streams[len(streams)-1], webPorts, record[1400:])
	r.expect(t, "the newest", TLS, "a.example")
}

func TestWholeMessagesNeedNoAllocation(t *testing.T) {
	p := NewParser(1<<20, func(f *Finding) {
		if f.Hello != nil {
			f.Hello.ja4()
		}
	})
	hello, request, query := testcap.Hello{Name: "a.example"}.Record(), testcap.HTTPRequest("a.example"), testcap.DNSQuery("a.example")
	if allocations := testing.AllocsPerRun(10, func() {
		p.ReadStream(new(Stream), webPorts, hello)
		p.ReadStream(new(Stream), webPorts, request)
		p.ReadDatagram(new(Datagrams), dnsPorts, query)
	}); allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// fuzz cuts its input into pieces, and checks what must hold for any bytes.
func fuzz(f *testing.F, read func(r *recorder, piece []byte), seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed, uint16(0))
		f.Add(seed, uint16(7))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint16) {
		r := newRecorder()
		for piece := range slices.Chunk(data, int(size-1)+1) {
			read(r, piece)
		}
		for _, name := range r.names {
			if !utf8.ValidString(name) || text.Printable(name) != name || len(name) > 4*maxName {
				t.Errorf("the name %q is not fit to print", name)
			}
		}
		r.ResetStream(&r.stream)
		r.ResetDatagrams(&r.datagrams)
		if r.buffers.used != 0 || r.held() != 0 {
			t.Errorf("%d bytes in %d holds have no owner", r.buffers.used, r.held())
		}
	})
}

func FuzzTLS(f *testing.F) {
	hello := testcap.Hello{Name: "a.example"}
	fuzz(f, func(r *recorder, piece []byte) { r.segments(webPorts, piece).packets(webPorts, piece) },
		hello.Record(), hello.Records(30), hello.DTLSRecords(999)[0], slices.Concat(hello.DTLSRecords(60)...),
		[]byte("\x80\x1c\x01\x03\x01\x00\x03\x00\x00\x00\x10\x00\x00\x2f0123456789abcdef"))
}

func FuzzHTTP(f *testing.F) {
	fuzz(f, func(r *recorder, piece []byte) {
		r.segments(webPorts, piece).packets(webPorts, piece)
		if piece[0] == '!' {
			r.skipHole(&r.stream)
		}
	}, testcap.HTTPRequest("a.example:80"), []byte("PROXY x\r\nCONNECT a:1 HTTP/1.1\r\nContent-Length: 2\r\n\r\nab"),
		[]byte("\r\n\r\n\x00\r\nQUIT\n\x21\x11\x00\x00PUT http://u@a/ HTTP/1.1\nTransfer-Encoding: chunked\n\n1\na\n0\n\n"))
}

func FuzzDNS(f *testing.F) {
	query := testcap.DNSQuery("a.example", "b.example")
	fuzz(f, func(r *recorder, piece []byte) {
		r.segments(dnsPorts, piece).packets(dnsPorts, piece).packets(webPorts, piece)
	}, query, testcap.DNSOverTCP(query), testcap.DNSQuery("a"))
}

// FuzzQUIC also seals its input as frames, since chance would never get past the encryption.
func FuzzQUIC(f *testing.F) {
	message := testcap.Hello{Name: "a.example"}.Message()
	fuzz(f, func(r *recorder, piece []byte) {
		r.packets(webPorts, piece)
		if len(piece) > 5 && len(piece) < 1<<13 {
			packet := testcap.QUICInitial{Version: 1, Connection: []byte("original"), Frames: piece}.Packet()
			r.packets(webPorts, packet[:len(packet)-int(piece[0]&1)])
		}
	}, initial("original", 0, message)[:300], slices.Concat([]byte{2, 0, 0, 1, 0, 0, 0}, testcap.CryptoFrame(50, message[50:]), testcap.CryptoFrame(0, message[:50])))
}

func FuzzHTTP2(f *testing.F) {
	fuzz(f, func(r *recorder, piece []byte) {
		if r.stream == (Stream{}) {
			r.segments(webPorts, []byte(testcap.HTTP2Preface))
		}
		if r.segments(webPorts, piece); piece[0] == '!' {
			r.skipHole(&r.stream)
		}
	}, []byte(testcap.HTTP2Frame(1, 4, string(headerBlock("a.example")))), []byte(testcap.HTTP2Frame(1, 0x28, "\x01prior\x40\x04host\x01a\x7e\x01b\x00")))
}

// FuzzSignatures sends two messages as datagrams, which may be cut short, and as segments.
func FuzzSignatures(f *testing.F) {
	for _, d := range testcap.Dialogues() {
		f.Add([]byte(d.Messages[0][1:]), []byte(d.Messages[len(d.Messages)-1][1:]), true, uint8(0))
	}
	r := newRecogniser()
	f.Fuzz(func(_ *testing.T, first, second []byte, answers bool, cut uint8) {
		var datagrams, stream signature.Trial
		var from signature.Origin
		for _, message := range [][]byte{first, second} {
			if len(message) > 0 {
				r.ReadDatagram(&datagrams, from, slices.Clip(message), len(message)+int(cut))
				r.ReadStream(&stream, from, slices.Clip(message))
			}
			if answers {
				from.Side = 1
			}
		}
		r.Conclude(&datagrams)
		r.Conclude(&stream)
	})
}
