package names

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http2/hpack"
	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/tlswire"
)

// Two names of one length that share no byte at any place, also in Huffman's code.
const oneName, otherName = "QQQQQQQQQQQQ", "ZJZJZJZJZJZJ"

func tlsRecords(kind byte, content []byte, size int) (records []byte) {
	for part := range slices.Chunk(content, size) {
		records = slices.Concat(records, []byte{kind, 3, 3, byte(len(part) >> 8), byte(len(part))}, part)
	}
	return records
}

func handshakeMessage(kind byte, body string) []byte {
	return append([]byte{kind, 0, byte(len(body) >> 8), byte(len(body))}, body...)
}

func http2Frame(kind, flags, stream byte, payload ...[]byte) []byte {
	joined := slices.Concat(payload...)
	return append([]byte{0, byte(len(joined) >> 8), byte(len(joined)), kind, flags, 0, 0, 0, stream}, joined...)
}

// headerBlock has the name as it is, in Huffman's code, and under a name of the dynamic table.
func headerBlock(name string) []byte {
	coded := hpack.AppendHuffmanString(nil, strings.ReplaceAll(name, "Z", "K"))
	return slices.Concat([]byte{0x82, 0x41, byte(len(name))}, []byte(name), []byte{0x0f, 51 - 15, 0x80 | byte(len(coded))}, coded,
		[]byte("\x40\x06origin"), []byte{byte(len(name))}, []byte(name), []byte{0x7e, byte(len(name))}, []byte(name), []byte("\x44\x05/kept"))
}

type namedStream struct {
	ports Ports
	bytes []byte
}

// streamsWith returns directions of connections that hold a name, and the word "kept" where there is none.
func streamsWith(name string) map[string]namedStream {
	hello, encrypted := testcap.Hello{Name: name, ALPN: []byte("kept")}, tlsRecords(tlswire.ApplicationData, []byte("kept"), 99)
	changeCipher, block := tlsRecords(tlswire.ChangeCipherSpec, []byte{1}, 1), headerBlock(name)
	flight := slices.Concat(handshakeMessage(tlswire.ServerHello, "\x03\x03kept"+strings.Repeat("r", 34)),
		handshakeMessage(tlswire.Certificate, strings.Repeat("\x30\x82"+name, 9)), handshakeMessage(13, name), handshakeMessage(tlswire.ServerHelloDone, ""))
	request := "GET /kept HTTP/1.1\r\nhOST: " + name + ":8080\r\nAccept: kept\r\nReferer: http://" + name + "/?q=" + name + "\r\nOrigin:\r\n " + name + "\r\n\r\n"
	settings, query := http2Frame(http2Settings, 0, 0, make([]byte, 6)), testcap.DNSOverTCP(testcap.DNSQuery(name+"."+name))
	return map[string]namedStream{
		"a hello":            {webPorts, slices.Concat(hello.Record(), changeCipher, encrypted)},
		"a hello in records": {webPorts, hello.Records(7)},
		"a second hello":     {webPorts, slices.Concat(hello.Record(), changeCipher, hello.Record())},
		"certificates":       {webPorts, slices.Concat(tlsRecords(tlswire.Handshake, flight, 50), changeCipher, encrypted)},
		"requests":           {webPorts, []byte(request + request)},
		"a proxy's requests": {webPorts, []byte("GET http://user:1x@" + name + "/kept HTTP/1.1\r\n\r\n")},
		"a redirect":         {webPorts, []byte("HTTP/1.1 301 kept\r\nLocation: https://" + name + "/\r\n\r\n")},
		"DNS":                {dnsPorts, slices.Concat(query, query, query)},
		"an HTTP/2 server":   {webPorts, slices.Concat(settings, http2Frame(http2PushPromise, 4, 1, make([]byte, 4), block))},
		"an HTTP/2 client": {webPorts, slices.Concat([]byte(http2ClientPreface), settings,
			http2Frame(http2Headers, 0x28, 1, []byte{3}, make([]byte, 5), block[:9], make([]byte, 3)), http2Frame(http2Continuation, 4, 1, block[9:]),
			http2Frame(0, 0, 1, []byte("kept")), http2Frame(http2Headers, 4, 3, block))},
	}
}

// A span is the place of a segment in its stream.
type span struct{ start, end int }

func (s namedStream) masked(first uint32, spans ...span) (segments [][]byte) {
	var m StreamMask
	m.Open(first)
	for _, at := range spans {
		segment := slices.Clone(s.bytes[at.start:at.end])
		m.Zero(s.ports, first+uint32(at.start), segment)
		segments = append(segments, segment)
	}
	return segments
}

func TestSegmentsInOrderLoseOnlyTheirNames(t *testing.T) {
	streams := streamsWith(oneName)
	streams["a tunnel"] = namedStream{webPorts, append([]byte("CONNECT "+oneName+":443 HTTP/1.1\r\n\r\n"), streams["a hello in records"].bytes...)}
	for what, s := range streams {
		whole := s.masked(0, span{0, len(s.bytes)})[0]
		if bytes.Contains(whole, []byte("Q")) || bytes.Count(whole, []byte("kept")) != bytes.Count(s.bytes, []byte("kept")) {
			t.Errorf("%s became %q", what, whole)
		}
		for size := 1; size < len(s.bytes) && what != "DNS"; size++ {
			var spans []span
			for at := 0; at < len(s.bytes); at += size {
				spans = append(spans, span{at, min(at+size, len(s.bytes))})
			}
			if got := slices.Concat(s.masked(0, spans...)...); !bytes.Equal(got, whole) {
				t.Fatalf("%s, in segments of %d bytes:\ngot  %q\nwant %q", what, size, got, whole)
			}
		}
	}
}

// If streams that differ only in a name are equal once it is masked, no byte of it is left.
func TestNoOrderOfSegmentsLeavesAName(t *testing.T) {
	others := streamsWith(otherName)
	for what, s := range streamsWith(oneName) {
		t.Run(what, func(t *testing.T) {
			testcap.CheckProperty(t, func(t *rapid.T) {
				cuts := rapid.SliceOfN(rapid.IntRange(1, len(s.bytes)-1), 1, 6).Draw(t, "cuts")
				cuts = slices.Compact(slices.Sorted(slices.Values(append(cuts, 0, len(s.bytes)))))
				var spans []span
				for i := range cuts[1:] {
					spans = append(spans, span{cuts[i], cuts[i+1]})
				}
				for range rapid.IntRange(0, 3).Draw(t, "retransmissions") {
					start := rapid.IntRange(0, len(s.bytes)-1).Draw(t, "start")
					spans = append(spans, span{start, rapid.IntRange(start+1, len(s.bytes)).Draw(t, "end")})
				}
				if rapid.Bool().Draw(t, "shuffled") {
					spans = rapid.Permutation(spans).Draw(t, "order")
				}
				first := rapid.SampledFrom([]uint32{1, 1<<32 - 40}).Draw(t, "first")
				got, want := s.masked(first, spans...), others[what].masked(first, spans...)
				if !slices.EqualFunc(got, want, bytes.Equal) {
					t.Fatalf("segments %v:\n%q differ from\n%q", spans, got, want)
				}
			})
		})
	}
}

func TestSwappedSegmentsWithoutAHandshakeLoseTheName(t *testing.T) {
	const name = "secret-clinic.example"
	for _, stream := range [][]byte{testcap.Hello{Name: name}.Record(), testcap.HTTPRequest(name)} {
		start := bytes.Index(stream, []byte(name))
		for cut := start - 9; cut < start+len(name); cut++ {
			var m StreamMask
			masked := slices.Clone(stream)
			m.Zero(webPorts, uint32(cut), masked[cut:])
			m.Zero(webPorts, 0, masked[:cut])
			if left := masked[start:][:len(name)]; !bytes.Equal(left, make([]byte, len(name))) {
				t.Errorf("cut at %d: %q is left", cut-start, left)
			}
		}
	}
}

func TestMaskedHTTP2HeadersStillDecode(t *testing.T) {
	block := headerBlock(oneName)
	var scanner http2Scanner
	scanner.scanBlock(new(eraser), cursor{rest: block})
	headers, err := hpack.NewDecoder(4096, nil).DecodeFull(block)
	if err != nil || len(headers) != 6 || headers[5].Value != "/kept" {
		t.Fatalf("got %q, %v", headers, err)
	}
	for _, header := range headers[1:5] {
		if strings.Trim(header.Value, "\x00") != "" {
			t.Errorf("%v is left", header)
		}
	}
}

func TestDatagramsLoseTheirNames(t *testing.T) {
	record := func(kind byte, data string) []byte {
		message := append(testcap.DNSQuery(oneName), 0xc0, dnsHeader, 0, kind, 0, 1, 0, 0, 0, 9, 0, byte(len(data)))
		message[7] = 1
		return append(message, data...)
	}
	const counted = "\x0c" + oneName
	dhcp := slices.Concat([]byte{1}, make([]byte, 43), []byte(oneName), make([]byte, 180), []byte("\x63\x82\x53\x63\x00\x0c"+counted+"\x3c\x04kept\xff"))
	dtlsCertificate := "\x16\xfe\xfd" + strings.Repeat("\x00", 9) + "\x18\x0b\x00\x01\x00\x00\x02\x00\x00\x40\x00\x00" + counted
	cases := map[string]namedStream{
		"TXT":                {dnsPorts, record(16, counted+counted)},
		"NAPTR":              {dnsPorts, record(35, "\x00\x01\x00\x01"+counted)},
		"HTTPS":              {dnsPorts, record(65, "\x00\x01\x00\x00\x05\x00\x0d"+counted)},
		"NetBIOS":            {Ports{137, 137}, record(33, "\x01"+oneName+"   \x00\x04\x00")},
		"DHCP":               {Ports{68, 67}, dhcp},
		"relayed DHCPv6":     {Ports{547, 547}, []byte("\x0c" + strings.Repeat("\x00", 33) + "\x00\x09\x00\x15\x01abc\x00\x27\x00\x0d" + counted)},
		"Google's QUIC":      {webPorts, []byte("\x0d12345678Q043\x01123456789012\xa0\x01\x04\x00CHLO\x01\x00\x00\x00SNI\x00\x0c\x00\x00\x00" + oneName)},
		"SSDP":               {webPorts, []byte("NOTIFY * HTTP/1.1\r\nLOCATION: http://" + oneName + "/\r\nNT: kept\r\n\r\n")},
		"a DTLS certificate": {webPorts, []byte(dtlsCertificate)},
		"the same in CAPWAP": {webPorts, []byte("\x01\x00\x00\x00" + dtlsCertificate)},
	}
	for size := 1; size < 200; size += 9 {
		for _, fragment := range (testcap.Hello{Name: oneName}).DTLSRecords(size) {
			ZeroInDatagram(webPorts, fragment)
			if bytes.Contains(fragment[tlswire.DTLSRecordHeader+tlswire.FragmentHeader:], []byte("Q")) {
				t.Errorf("a fragment of DTLS became %q", fragment)
			}
		}
	}
	for what, c := range cases {
		kept := bytes.Count(c.bytes, []byte("kept"))
		if !ZeroInDatagram(c.ports, c.bytes) || bytes.Contains(c.bytes, []byte("QQ")) || bytes.Count(c.bytes, []byte("kept")) != kept {
			t.Errorf("%s became %q", what, c.bytes)
		}
	}
}

func TestWholeMessagesLoseOnlyTheirNames(t *testing.T) {
	answer := append(testcap.DNSQuery("secret.secret"), "\xc0\x0c\x00\x05\x00\x01\x00\x00\x00\x00\x00\x09\x06secret\xc0\x0c"...)
	answer[7] = 1
	inSegment := func(ports Ports, data []byte) bool { return new(StreamMask).Zero(ports, 1, data) }
	for what, c := range map[string]struct {
		zero    func(Ports, []byte) bool
		ports   Ports
		payload []byte
	}{
		"TLS":              {inSegment, webPorts, testcap.Hello{Name: "secret"}.Record()},
		"a second segment": {inSegment, webPorts, testcap.Hello{Name: "secret", Padding: 1500}.Record()[1400:]},
		"DTLS":             {ZeroInDatagram, webPorts, testcap.Hello{Name: "secret"}.DTLSRecords(999)[0]},
		"HTTP":             {inSegment, webPorts, []byte("GET http://secret:81/ HTTP/1.1\r\nHost: secret:81\r\n\r\nCONNECT secret:443 HTTP/1.1\r\n")},
		"another header":   {inSegment, webPorts, []byte("HTTP/1.1 200 OK\r\nX-Cache: HIT from secret.secret\r\nContent-Type: a/vnd.ms\r\n\r\nBody: kept.example")},
		"a cut question":   {ZeroInDatagram, webPorts, slices.Clone(answer[:len(answer)-2])},
		"DNS":              {ZeroInDatagram, dnsPorts, slices.Clone(answer)},
		"DNS over TCP":     {inSegment, dnsPorts, bytes.Repeat(testcap.DNSOverTCP(answer), 2)},
	} {
		want := bytes.ReplaceAll(c.payload, []byte("secret"), make([]byte, 6))
		want = bytes.ReplaceAll(want, []byte("\x00.\x00"), make([]byte, 3))
		if !c.zero(c.ports, c.payload) || !bytes.Equal(c.payload, want) {
			t.Errorf("%s: got %q, want %q", what, c.payload, want)
		}
	}
	packet := initial("original", 0, testcap.Hello{Name: "secret"}.Message())
	ZeroInDatagram(webPorts, packet)
	newRecorder().packets(webPorts, packet).expect(t, "QUIC", QUIC, "")
}

func TestRandomBytesHaveNoNames(t *testing.T) {
	random, payload := rand.NewChaCha8([32]byte{}), make([]byte, 64)
	var m StreamMask
	m.Open(0)
	for i := range uint32(200_000) {
		_, _ = random.Read(payload)
		if m.Zero(webPorts, i*64, payload) || ZeroInDatagram(webPorts, payload) {
			t.Fatalf("a name in %x", payload)
		}
	}
}

func TestHolesInEncryptedRecordsCostNothing(t *testing.T) {
	hello, data := testcap.Hello{Name: oneName}.Record(), tlsRecords(tlswire.ApplicationData, bytes.Repeat([]byte("cipher.text\n"), 50), 1<<14)
	s, at := namedStream{webPorts, slices.Concat(hello, data)}, len(hello)
	spans := []span{{0, at}, {at, at + 50}, {at + 100, at + 150}, {at + 50, at + 100}, {at + 200, at + 250}, {at + 20, at + 70}}
	for i, segment := range s.masked(1, spans...)[1:] {
		if want := s.bytes[spans[i+1].start:spans[i+1].end]; !bytes.Equal(segment, want) {
			t.Errorf("segment %d became %q", i+1, segment)
		}
	}
}

func TestAHoleInAHandshakeCostsNothingAfterItsEnd(t *testing.T) {
	end := slices.Concat([]byte(changeCipherSpec), tlsRecords(tlswire.ApplicationData, []byte("ciphertext"), 99))
	s := namedStream{webPorts, slices.Concat(tlsRecords(tlswire.Handshake, handshakeMessage(tlswire.Certificate, oneName), 99), end)}
	got := slices.Concat(s.masked(1, span{12, len(s.bytes) - 4}, span{len(s.bytes) - 4, len(s.bytes)})...)
	if want := append(make([]byte, len(got)-len(end)), end...); !bytes.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzZeroNames(f *testing.F) {
	for _, s := range streamsWith(oneName) {
		f.Add(s.ports[1], uint16(9), s.bytes)
	}
	f.Fuzz(func(_ *testing.T, port, cut uint16, data []byte) {
		ZeroInDatagram(Ports{port, port}, slices.Clone(data))
		at := min(int(cut), len(data))
		namedStream{Ports{port, port}, data}.masked(1, span{0, at}, span{at, len(data)}, span{at / 2, at}, span{at, len(data)})
	})
}
