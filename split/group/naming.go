package group

import (
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/session"
)

// A naming converts between the keys of a group and the names of their buckets.
type naming interface {
	// appendName appends the name of a key whose flow is not zero.
	appendName(dst []byte, flow *dissect.Flow) []byte
	// parseName may be lenient, because ParseName formats its result again and
	// compares. It must refuse a key that the group cannot make.
	parseName(name string) (dissect.Flow, bool)
	// longest is the most bytes that a name can have.
	longest() int
}

const otherName = "Other"

// AppendName appends the name of a bucket that this group made.
func (g *Group) AppendName(dst []byte, key *session.Key) []byte {
	if key.Flow == (dissect.Flow{}) {
		dst = append(dst, otherName...)
	} else {
		dst = g.names.appendName(dst, &key.Flow)
	}
	if key.VLAN != [2]uint16{} {
		dst = appendNumber(dst, "_VLAN", uint64(key.VLAN[0]))
		if key.VLAN[1] != 0 {
			dst = appendNumber(dst, "-", uint64(key.VLAN[1]))
		}
	}
	if key.VNI != 0 {
		dst = appendNumber(dst, "_VNI", uint64(key.VNI))
	}
	if key.Interface != 0 {
		dst = appendNumber(dst, "_IF", uint64(key.Interface))
	}
	if key.Generation != 0 {
		dst = appendNumber(dst, "_", uint64(key.Generation)+1)
	}
	return dst
}

// LongestName returns the most bytes that AppendName can append.
func (g *Group) LongestName() int {
	length := g.names.longest() + len("_99999")
	if g.options.extendsKeys() {
		length += len("_VLAN4095-4095_VNI16777215_IF65535")
	}
	return length
}

// ParseName returns the key of the bucket with this name, if the group could
// have made it with some value and options. Every group can make Other, so that
// name counts only with Options.All.
func (g *Group) ParseName(name string) (session.Key, bool) {
	if key, ok := g.parseWithGeneration(name, name, 0); ok {
		return key, true
	}
	rest, number := cutSuffix(name, "_")
	return g.parseWithGeneration(name, rest, uint32(numberOrZero(number)-1))
}

func (g *Group) parseWithGeneration(name, rest string, generation uint32) (key session.Key, ok bool) {
	rest, iface := cutSuffix(rest, "_IF")
	rest, vni := cutSuffix(rest, "_VNI")
	rest, tags := cutSuffix(rest, "_VLAN")
	outer, inner, _ := strings.Cut(tags, "-")
	key = session.Key{
		VLAN:       [2]uint16{uint16(numberOrZero(outer)), uint16(numberOrZero(inner))},
		VNI:        uint32(numberOrZero(vni)),
		Interface:  uint32(numberOrZero(iface)),
		Generation: generation,
	}
	if rest == otherName {
		ok = g.options.All
	} else {
		key.Flow, ok = g.names.parseName(rest)
	}
	return key, ok && string(g.AppendName(make([]byte, 0, len(name)), &key)) == name
}

func cutSuffix(name, marker string) (rest, value string) {
	if at := strings.LastIndex(name, marker); at >= 0 {
		return name[:at], name[at+len(marker):]
	}
	return name, ""
}

// numberOrZero returns 0 for text that is no number. The round trip in ParseName catches
// that.
func numberOrZero(text string) int64 {
	if text == "" { // the usual case, for which ParseInt would allocate an error
		return 0
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	return number
}

func appendNumber(dst []byte, label string, number uint64) []byte {
	return strconv.AppendUint(append(dst, label...), number, 10)
}

// notAnAddress is the Version of a key that holds a number or a MAC address. It
// keeps such a key apart from the zero key of Other.
const notAnAddress = 1

// numberNames names buckets by a label and a number, as in Packets_3.
type numberNames string

func setNumber(flow *dissect.Flow, number int64) {
	binary.LittleEndian.PutUint64(flow.Src[:], uint64(number))
	flow.Version = notAnAddress
}

func (label numberNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	return strconv.AppendInt(append(dst, label...), int64(binary.LittleEndian.Uint64(flow.Src[:])), 10)
}

func (label numberNames) parseName(name string) (flow dissect.Flow, ok bool) {
	number, ok := strings.CutPrefix(name, string(label))
	setNumber(&flow, numberOrZero(number))
	return flow, ok
}

func (label numberNames) longest() int { return len(label) + len("-9223372036854775808") }

// IsName reports whether some group could give a bucket this name.
func IsName(name string) bool {
	for _, kind := range kinds {
		argument := ""
		if kind.Argument != "" {
			argument = "1" // names do not depend on it
		}
		if g, err := kind.with(argument, Options{All: true}); err == nil {
			if _, ok := g.ParseName(name); ok {
				return true
			}
		}
	}
	return false
}

// macNames names buckets by a label and a MAC address, as in MAC_001122AABBCC.
type macNames string

const macBytes = 6

func setMAC(flow *dissect.Flow, mac []byte) {
	copy(flow.Src[:macBytes], mac)
	flow.Version = notAnAddress
}

func (label macNames) appendName(dst []byte, flow *dissect.Flow) []byte {
	const digits = "0123456789ABCDEF"
	dst = append(dst, label...)
	for _, b := range flow.Src[:macBytes] {
		dst = append(dst, digits[b>>4], digits[b&15])
	}
	return dst
}

func (label macNames) parseName(name string) (flow dissect.Flow, ok bool) {
	mac, err := hex.DecodeString(strings.TrimPrefix(name, string(label)))
	setMAC(&flow, mac)
	return flow, err == nil
}

func (label macNames) longest() int { return len(label) + 2*macBytes }
