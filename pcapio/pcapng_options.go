package pcapio

import "iter"

// Option codes. Frozen: they are pcapng's.
const (
	optionEnd     = 0
	optionComment = 1

	optionPacketDrops = 4

	optionName        = 2
	optionDescription = 3
	optionResolution  = 9
	optionFCSLength   = 13
	optionTimeOffset  = 14

	optionInterfaceDrops = 5
	optionSystemDrops    = 7
)

// Where the options of each block begin, or what comes before them.
const (
	sectionOptions    = 24
	interfaceOptions  = 16
	statisticsOptions = 20
	secretsData       = 16
)

const optionHeader = 4

func padded(size int) int { return (size + 3) &^ 3 }

// An optionList is the unread part of a block's options. The records of a name
// resolution block have the same form.
type optionList struct {
	order byteOrder
	rest  []byte
}

func optionsAt(o byteOrder, block []byte, start int) optionList {
	end := len(block) - blockTrailer
	return optionList{o, block[min(start, end):end]}
}

// next takes an option off the list. It stops after the end mark, and before an
// option that overruns the block.
func (l *optionList) next() (code uint16, value []byte, ok bool) {
	if len(l.rest) < optionHeader || l.overruns() {
		return 0, nil, false
	}
	code = l.order.uint16(l.rest)
	size := int(l.order.uint16(l.rest[2:]))
	value = l.rest[optionHeader:][:size]
	l.rest = l.rest[optionHeader+padded(size):]
	return code, value, code != optionEnd
}

// isSound reports whether the list can be read up to its end mark, or to the end
// of the block. What follows the mark means nothing.
func (l optionList) isSound() bool {
	for len(l.rest) >= optionHeader && l.order.uint16(l.rest) != optionEnd {
		if _, _, ok := l.next(); !ok {
			return false
		}
	}
	return true
}

func (l *optionList) overruns() bool {
	return len(l.rest) >= optionHeader && optionHeader+padded(int(l.order.uint16(l.rest[2:]))) > len(l.rest)
}

// all yields the code and the value of each option, and consumes them.
func (l *optionList) all() iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for {
			if code, value, ok := l.next(); !ok || !yield(code, value) {
				return
			}
		}
	}
}

func (s *Section) options() optionList {
	return Block{Type: SectionBlock, Bytes: s.Header, Section: s}.options()
}

// options returns none for a block whose layout is unknown.
func (b Block) options() optionList {
	if !b.Section.Pcapng {
		return optionList{}
	}
	o := b.Section.order()
	switch b.Type {
	case SectionBlock:
		return optionsAt(o, b.Bytes, sectionOptions)
	case InterfaceBlock:
		return optionsAt(o, b.Bytes, interfaceOptions)
	case StatisticsBlock:
		return optionsAt(o, b.Bytes, statisticsOptions)
	case SecretsBlock:
		_, data := b.Secrets()
		return optionsAt(o, b.Bytes, secretsData+padded(len(data)))
	case NamesBlock:
		list := optionsAt(o, b.Bytes, blockBody)
		for _, _, more := list.next(); more; {
			_, _, more = list.next()
		}
		return list
	}
	return optionList{}
}
