package group

import "github.com/capsplit/capsplit/internal/units"

var _ = register(Kind{
	Name:     "bytes",
	Argument: "SIZE",
	Help:     "files of at most this size, such as 500M or 2GiB",
	build:    buildBytes,
})

func buildBytes(argument string, _ Options) (rule, error) {
	const fileHeader = 24
	limit, err := positive(units.Bytes(argument))
	start := func() func(sorter) {
		number, size := int64(0), uint64(fileHeader)
		return func(s sorter) {
			for _, i := range s.Selected {
				record := uint64(len(s.Packets[i].Record))
				if size > fileHeader && size+record > limit {
					number, size = number+1, fileHeader
				}
				size += record
				setNumber(s.add(i), number)
			}
		}
	}
	return rule{start: start, names: numbered("Bytes_"), ordered: true}, err
}
