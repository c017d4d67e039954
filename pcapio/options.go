package pcapio

import (
	"cmp"
	"iter"
	"strings"
)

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

// options is what remains of a list of codes and values. The records of a name
// resolution block have the same form.
type options struct {
	order byteOrder
	rest  []byte
}

func optionsAt(o byteOrder, block []byte, start int) options {
	end := len(block) - blockTrailer
	return options{o, block[min(start, end):end]}
}

// next takes an option off the list. It stops after the end mark, and before an
// option that overruns the block.
func (l *options) next() (code uint16, value []byte, ok bool) {
	if len(l.rest) < optionHeader || l.overruns() {
		return 0, nil, false
	}
	code, size := l.order.uint16(l.rest), int(l.order.uint16(l.rest[2:]))
	value, l.rest = l.rest[optionHeader:][:size], l.rest[optionHeader+padded(size):]
	return code, value, code != optionEnd
}

// isSound reports whether the list can be read up to its end mark, or to the end
// of the block. What follows the mark means nothing.
func (l options) isSound() bool {
	for len(l.rest) >= optionHeader && l.order.uint16(l.rest) != optionEnd {
		if _, _, ok := l.next(); !ok {
			return false
		}
	}
	return true
}

func (l *options) overruns() bool {
	return len(l.rest) >= optionHeader && optionHeader+padded(int(l.order.uint16(l.rest[2:]))) > len(l.rest)
}

// all consumes the list.
func (l *options) all() iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for {
			if code, value, ok := l.next(); !ok || !yield(code, value) {
				return
			}
		}
	}
}

func (s *Section) options() options {
	return Block{Type: SectionBlock, Bytes: s.Header, Section: s}.options()
}

// options returns none for a block whose layout is unknown.
func (b Block) options() options {
	if !b.Section.Pcapng {
		return options{}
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
	return options{}
}

// Drops returns how many packets a statistics block says that the interface and
// the operating system dropped, if it says so. The count runs from the start of
// the capture, so a later block about an interface replaces an earlier one.
func (b Block) Drops() (drops uint64, known bool) {
	if b.Type != StatisticsBlock {
		return 0, false
	}
	list := b.options()
	for code, value := range list.all() {
		if (code == optionInterfaceDrops || code == optionSystemDrops) && len(value) == 8 {
			drops, known = drops+list.order.uint64(value), true
		}
	}
	return drops, known
}

// Secrets returns the type and the data of a decryption secrets block. The data
// is a part of Bytes.
func (b Block) Secrets() (secretsType uint32, data []byte) {
	if b.Type != SecretsBlock {
		return 0, nil
	}
	o := b.Section.order()
	return o.uint32(b.Bytes[blockBody:]), b.Bytes[secretsData:][:o.uint32(b.Bytes[blockBody+4:])]
}

// Names yields the type and the value of each record of a name resolution
// block. A value is an address followed by names, and is a part of Bytes.
func (b Block) Names() iter.Seq2[uint16, []byte] {
	var list options
	if b.Type == NamesBlock {
		list = optionsAt(b.Section.order(), b.Bytes, blockBody)
	}
	return list.all()
}

// Name returns the interface's name, or else its description, or else "". It is
// text from the capture, and may hold anything.
func (i *Interface) Name() string {
	var name, description string
	list := Block{Type: InterfaceBlock, Bytes: i.Block, Section: i.Section}.options()
	for code, value := range list.all() {
		switch code {
		case optionName:
			name = strings.TrimRight(string(value), "\x00")
		case optionDescription:
			description = strings.TrimRight(string(value), "\x00")
		}
	}
	return cmp.Or(name, description)
}
