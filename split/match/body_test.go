package match

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

// compressed returns content in a format: gzip, zlib, raw or identity.
func compressed(format, content string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch format {
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zlib":
		w = zlib.NewWriter(&out)
	case "raw":
		w, _ = flate.NewWriter(&out, flate.DefaultCompression)
	default:
		return content
	}
	_, _ = io.WriteString(w, content)
	_ = w.Close()
	return out.String()
}

// httpMessage returns a message whose body has a length, or else chunks of a size.
func httpMessage(start, format, content string, chunkSize int) string {
	coding := map[string]string{"gzip": "GZIP", "zlib": "deflate", "raw": "deflate", "identity": "identity"}[format]
	head, body := start+"\r\ncontent-encoding: "+coding+"\r\nCookie: "+strings.Repeat("c", 70)+"\r\n", compressed(format, content)
	if chunkSize == 0 {
		return fmt.Sprintf("%sContent-Length: %d\r\n\r\n%s", head, len(body), body)
	}
	head += "Transfer-Encoding: chunked\r\n\r\n"
	for chunk := range slices.Chunk([]byte(body), chunkSize) {
		head += fmt.Sprintf("%X;a=b\r\n%s\r\n", len(chunk), chunk)
	}
	return head + "0\r\nExpires: never\r\n\r\n"
}

const okStatus = "HTTP/1.1 200 OK"

func TestEachBodyIsSearchedAsATextOfItsOwn(t *testing.T) {
	formats := rapid.SampledFrom([]string{"gzip", "zlib", "raw", "identity"})
	testcap.CheckProperty(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{okStatus, "POST /a HTTP/1.1"}).Draw(t, "start")
		var stream string
		for _, content := range []string{"first nee", "dle second", "the third one"} {
			format := formats.Draw(t, "format")
			chunkSize := rapid.IntRange(0, 9).Draw(t, "chunk")
			if format == "identity" {
				chunkSize++
			}
			stream += httpMessage(start, format, content, chunkSize)
			if start == okStatus && rapid.Bool().Draw(t, "cached") {
				stream += "HTTP/1.1 304 Not Modified\r\nContent-Encoding: gzip\r\nContent-Length: 500\r\n\r\n"
			}
		}
		frames := rapid.Permutation(testcap.Segments(server, client, []byte(stream), rapid.IntRange(1, 400).Draw(t, "size"))).Draw(t, "order")
		if !sessionMatches(t, "^the third one$", frames...) || !sessionMatches(t, "^dle second$", frames...) || sessionMatches(t, "needle|^$", frames...) {
			t.Fatal("wrong answer")
		}
	})
}

func searcherOf(t testing.TB, expression string, budget int) *bodySearcher {
	pattern, err := RegexPattern(expression)
	if err != nil {
		t.Fatal(err)
	}
	var b *bodySearcher
	b = newBodySearcher(newAutomaton(compile([]Pattern{pattern}), 1<<10, func(yield func(*state) bool) { b.states(yield) }), budget)
	t.Cleanup(func() {
		if err := b.close(); err != nil {
			t.Error(err)
		}
	})
	return b
}

func outcomeOf(b *bodySearcher, segments ...string) (result outcome) {
	var id messageID
	for _, segment := range segments {
		result |= b.read(&id, []byte(segment))
	}
	return result | b.cut(&id)
}

func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return fmt.Sprintf("%x", data)
}

func TestOddBodies(t *testing.T) {
	gzipped := func(content string) string { return httpMessage(okStatus, "gzip", content, 0) }
	long := gzipped("needle" + noise(4000))
	for name, c := range map[string]struct {
		stream string
		want   outcome
	}{
		"cut off":         {long[:len(long)/2], bodyMatched},
		"until the close": {okStatus + "\nContent-Encoding: gzip\n\n" + compressed("gzip", "needle"), bodyMatched},
		"after HEAD":      {okStatus + "\r\nContent-Length: 90\r\n\r\n" + okStatus + "\r\nTransfer-Encoding: chunked\r\n\r\n" + gzipped("needle"), bodyMatched},
		"after 100":       {"HTTP/1.1 100 Continue\r\n\r\n" + gzipped("needle"), bodyMatched},
		"two members":     {okStatus + "\r\nTransfer-Encoding: gzip\r\n\r\n" + compressed("gzip", "nee") + compressed("gzip", "dle"), bodyMatched},
		"at the limit":    {gzipped(strings.Repeat("-", FreeBodyBytes-6) + "needle"), bodyMatched},
		"past the limit":  {gzipped(strings.Repeat("-", FreeBodyBytes-5) + "needle"), bodyOverLimit},
		"within ratio":    {gzipped(noise(FreeBodyBytes/50) + strings.Repeat("-", FreeBodyBytes) + "needle"), bodyMatched},
		"Brotli":          {okStatus + "\r\nContent-Encoding: br\r\n\r\nabc", bodyUndecodable},
		"a download":      {httpMessage(okStatus, "identity", compressed("gzip", "needle"), 0), 0},
	} {
		if got := outcomeOf(searcherOf(t, "needle", bodyBytes), c.stream); got != c.want {
			t.Errorf("%s: got %b, want %b", name, got, c.want)
		}
	}
}

func TestOpenBodiesBeyondTheBudgetAreStillSearched(t *testing.T) {
	const budget, segment = 20_000, 1000
	b := searcherOf(t, "^a[0-9a-f]*z$", budget)
	stream := []byte(httpMessage(okStatus, "gzip", "a"+noise(10_000)+"z", 700))
	ids, results := make([]messageID, 60), make([]outcome, 60)
	for piece := range slices.Chunk(stream, segment) {
		for i := range ids {
			results[i] |= b.read(&ids[i], piece)
		}
	}
	if b.store.file.Size() == 0 || slices.Min(results) != bodyMatched {
		t.Errorf("with %d bytes in the file, the outcomes are %v", b.store.file.Size(), results)
	}
}

func FuzzBodies(f *testing.F) {
	f.Add(httpMessage(okStatus, "gzip", "needle", 5)+httpMessage("PUT / HTTP/1.1", "raw", "x", 0), uint8(7))
	f.Add(httpMessage(okStatus, "zlib", "x", 0)+httpMessage(okStatus, "identity", "needle", 2), uint8(90))
	roomy, tight := searcherOf(f, "ne+dle$", bodyBytes), searcherOf(f, "ne+dle$", 1)
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		var segments []string
		for piece := range slices.Chunk([]byte(stream), int(size)+1) {
			segments = append(segments, string(piece))
		}
		if a, b := outcomeOf(roomy, segments...), outcomeOf(tight, segments...); a != b || roomy.store.used != 0 {
			t.Errorf("the outcome is %b from memory and %b from the file, and %d bytes are left", a, b, roomy.store.used)
		}
	})
}
