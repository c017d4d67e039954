package testcap

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"time"
)

// speak sends the start of a session of some protocol.
func (d *drawing) speak(c *variedConversation) {
	frames := pick(d, Dialogues()...).Frames(c.ends[0].String(), c.ends[1].String(), pick(d, 7, 1460, 1460))
	for _, frame := range frames[min(pick(d, 0, 0, 0, 2), len(frames)):] {
		d.sendIP(c, frame)
	}
}

// playRelated sends connections that announce each other. Their ends are always
// the same, so several plays also use each other's ports again.
func (d *drawing) playRelated(c *variedConversation) {
	var s Script
	pick(d, RelatedCases()...).Play(&s)
	last := Start
	for _, packet := range s.Packets {
		c.now = c.now.Add(min(packet.Time.Sub(last), 10*time.Minute))
		last = packet.Time
		d.send(c, c.wrap(packet.Frame))
	}
}

// packedResponse returns an HTTP response whose body shows only once it is decompressed.
func packedResponse(text string) []byte {
	var body bytes.Buffer
	w := gzip.NewWriter(&body)
	_, _ = w.Write(bytes.Repeat([]byte(text), 20)) // a buffer takes everything
	_ = w.Close()
	return fmt.Appendf(nil, "HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", body.Len(), &body)
}
