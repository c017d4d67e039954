package pcapio

import "slices"

// The fields of a statistics block. Frozen: they are pcapng's.
const (
	statisticsTicks = 12

	optionStartTime    = 2
	optionEndTime      = 3
	optionFirstCounter = 4
	optionLastCounter  = 8
)

// A statisticsSum adds up the statistics blocks about one interface from different
// captures. The order in which they are added makes no difference.
type statisticsSum struct {
	blocks int
	first  Block

	ticks uint64
	// values has a time or a counter for each option code that is in known.
	values   [optionLastCounter + 1]uint64
	known    [optionLastCounter + 1]bool
	comments []string
}

// add adds a block, whose bytes must stay valid.
func (s *statisticsSum) add(b Block) {
	s.blocks++
	if s.blocks == 1 {
		s.first = b
	}
	list := b.options()
	s.ticks = max(s.ticks, list.order.ticks(b.Bytes[statisticsTicks:]))
	for code, value := range list.all() {
		switch {
		case code == optionComment:
			s.addComment(string(value))
			continue
		case code > optionLastCounter || len(value) != 8:
			continue
		case code >= optionFirstCounter:
			s.values[code] += list.order.uint64(value)
		case code == optionStartTime && s.known[code]:
			s.values[code] = min(s.values[code], list.order.ticks(value))
		default:
			s.values[code] = max(s.values[code], list.order.ticks(value))
		}
		s.known[code] = true
	}
}

func (s *statisticsSum) addComment(comment string) {
	const maxComments = 64
	if at, found := slices.BinarySearch(s.comments, comment); !found {
		s.comments = slices.Insert(s.comments, at, comment)
		s.comments = s.comments[:min(len(s.comments), maxComments)]
	}
}

func (s *statisticsSum) append(dst []byte, f PcapngFormat, index uint32) []byte {
	if s.blocks == 1 {
		return f.AppendBlock(dst, s.first, index)
	}
	o, start := f.order(), len(dst)
	dst = o.appendTicks(o.append32(f.begin(dst, StatisticsBlock), index), s.ticks)
	for _, comment := range s.comments {
		dst = f.appendOption(dst, optionComment, []byte(comment))
	}
	for code, value := range s.values {
		switch {
		case !s.known[code]:
		case code < optionFirstCounter:
			dst = o.appendTicks(o.appendPair(dst, uint16(code), 8), value)
		default:
			dst = o.append64(o.appendPair(dst, uint16(code), 8), value)
		}
	}
	return f.end(f.appendOption(dst, optionEnd, nil), start)
}
