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
	start := func() func(sorter) {
		var number int64
		file := fileSize{pcapng: o.Pcapng}
		return func(s sorter) {
			for _, i := range s.Selected {
				wasEmpty := file.bytes == 0
				file.add(s.Packets[i])
				if !wasEmpty && file.bytes > limit {
					number, file = number+1, fileSize{pcapng: o.Pcapng}
					file.add(s.Packets[i])
				}
				setNumber(s.add(i), number)
			}
		}
	}
	return rule{start: start, names: numbered("Bytes_"), ordered: true}, err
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
	// What these blocks take, but for the frame, when they are made from classic pcap.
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
