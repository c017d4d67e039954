package group

import (
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

var _ = register(Kind{
	Name:     "bytes",
	Argument: "SIZE",
	Help:     "files of at most this size, such as 500M or 2GiB",
	traits:   Slices,
	build:    buildBytes,
})

func buildBytes(argument string, o Options) (rule, error) {
	limit, err := positive(units.Bytes(argument))
	start := func() func(assignment) {
		var number int64
		file := fileSize{pcapng: o.Pcapng}
		return func(a assignment) {
			for _, i := range a.Selected {
				wasEmpty := file.bytes == 0
				file.add(a.Packets[i])
				if !wasEmpty && file.bytes > limit {
					number++
					file = fileSize{pcapng: o.Pcapng}
					file.add(a.Packets[i])
				}
				setNumber(a.add(i), number)
			}
		}
	}
	return rule{start: start, names: numberNames("Bytes_"), ordered: true}, err
}

// A fileSize is an upper bound for a file's headers and packets. It leaves out
// pcapng's names and secrets.
type fileSize struct {
	pcapng   bool
	bytes    uint64
	declared map[*pcapio.Interface]bool
}

func (f *fileSize) add(packet pcapio.Packet) {
	const classicHeader = 24
	// The sizes of these blocks, without the frame, when they are made from classic pcap.
	const sectionAndInterface, packetBlock = 28 + 40, 32
	if !f.pcapng {
		f.bytes = max(f.bytes, classicHeader) + uint64(len(packet.Record))
		return
	}
	if from := packet.Interface; !f.declared[from] {
		if f.declared == nil {
			f.declared = map[*pcapio.Interface]bool{}
		}
		f.declared[from] = true
		f.bytes += uint64(max(sectionAndInterface, len(from.Section.Header)+len(from.Block)))
	}
	f.bytes += uint64(max(len(packet.Record), packetBlock+(len(packet.Frame())+3)&^3))
}
