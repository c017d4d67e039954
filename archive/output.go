package archive

import (
	"bufio"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
)

// output counts the bytes that go into an archive or a sidecar, and joins small
// writes. It keeps its first error, which flush returns. It is an index.Store.
type output struct {
	name     string
	to       io.Writer
	buffered *bufio.Writer
	offset   int64
	err      error
	scratch  []byte
}

func newOutput(name string, to io.Writer) *output {
	return &output{name: name, to: to, buffered: bufio.NewWriterSize(to, 32<<10)}
}

func (o *output) write(data []byte) {
	o.offset += int64(len(data))
	if o.err == nil {
		_, o.err = o.buffered.Write(data)
	}
}

// writeParts writes with one system call where it can. After each of many calls, the
// goroutine would have to wait for a core behind those that compress.
func (o *output) writeParts(parts [][]byte) {
	for _, part := range parts {
		o.offset += int64(len(part))
	}
	if o.flush() == nil {
		o.err = fsys.WriteVector(o.to, parts)
	}
}

func (o *output) writeEnvelope(t tag, body []byte) {
	o.scratch = appendEnvelope(o.scratch[:0], t, body)
	o.write(o.scratch)
}

// AppendPage implements index.Store.
func (o *output) AppendPage(page []byte) (offset int64) {
	offset = o.offset + bodyAt
	o.writeEnvelope(pageTag, page)
	return offset
}

func (o *output) flush() error {
	if o.err == nil {
		o.err = o.buffered.Flush()
	}
	return fsys.Explain("write", o.name, o.err)
}
