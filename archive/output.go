package archive

import (
	"bufio"
	"io"

	"github.com/capsplit/capsplit/internal/fsys"
)

// output counts the bytes that go into an archive or a sidecar, and joins small
// writes. It keeps its first error, which flush returns. It is an index.Store.
type output struct {
	name    string
	writer  *bufio.Writer
	offset  int64
	scratch []byte
}

func newOutput(name string, w io.Writer) *output {
	return &output{name: name, writer: bufio.NewWriterSize(w, 32<<10)}
}

func (o *output) write(data []byte) {
	// bufio would copy the start of a large write to fill its buffer.
	if len(data) >= o.writer.Size() {
		_ = o.writer.Flush()
	}
	_, _ = o.writer.Write(data)
	o.offset += int64(len(data))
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
	return fsys.Explain("write", o.name, o.writer.Flush())
}
