package pcapio

import (
	"math"
	"strings"
)

// Loss is a set of things that pcapng holds and classic pcap does not.
type Loss uint8

// The kinds of loss.
const (
	lostComments Loss = 1 << iota
	lostSecrets
	lostNames
	lostPacketOptions
	lostTimeRange
	lostTimePrecision
	lostOtherBlocks
)

// String lists the losses in words, with commas between.
func (l Loss) String() string {
	var words []string
	for bit, word := range [...]string{
		"comments", "decryption secrets", "name resolution", "packet flags",
		"times before 1970 or past 2106", "time finer than nanoseconds", "custom blocks",
	} {
		if l&(1<<bit) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}

// ClassicLoss returns what a classic record would not keep of the packet.
func (p Packet) ClassicLoss() Loss {
	if p.isClassic() {
		return 0
	}
	var loss Loss
	if seconds := p.Time().Seconds; seconds < 0 || seconds > math.MaxUint32 {
		loss |= lostTimeRange
	}
	if !p.Interface.clock.resolution.fits(nanoseconds) {
		loss |= lostTimePrecision
	}
	list := p.options()
	for code := range list.all() {
		if code == optionComment {
			loss |= lostComments
		} else {
			loss |= lostPacketOptions
		}
	}
	return loss
}

// ClassicLoss returns what is lost by leaving the block out. It does not count the
// descriptions and counters that nearly every pcapng file has.
func (b Block) ClassicLoss() Loss {
	var loss Loss
	switch b.Type {
	case SectionBlock, InterfaceBlock, StatisticsBlock:
	case SecretsBlock:
		loss = lostSecrets
	case NamesBlock:
		loss = lostNames
	default:
		loss = lostOtherBlocks
	}
	list := b.options()
	for code := range list.all() {
		if code == optionComment {
			loss |= lostComments
		}
	}
	return loss
}
