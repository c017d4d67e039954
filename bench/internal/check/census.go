package check

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Census is what a capture holds, for judging outputs that are not packets.
type Census struct {
	Sessions int64
	Holding  int64 // sessions with the text in one packet's payload
	Opaque   int64 // packets whose session is not known here
	// Questions has the names that DNS clients asked for, each with the port of the last to ask.
	Questions map[string]uint16

	askers map[string]int // how many sessions asked for a name
	users  map[uint16]int // how many sessions use a port
}

// TakeCensus reads a capture, and looks for a text in it.
func TakeCensus(path, text string) (*Census, error) {
	const dnsPort = 53
	c := &Census{Questions: map[string]uint16{}, askers: map[string]int{}, users: map[uint16]int{}}
	holds, wanted := map[key]bool{}, []byte(text)
	var d decoder
	var message layers.DNS
	err := ReadCapture(path, func(link layers.LinkType, _ gopacket.CaptureInfo, frame []byte) {
		h := d.decode(link, frame)
		if !h.hasPorts() {
			if h.opaque {
				c.Opaque++
			}
			return
		}
		session := Rule{Group: "session"}.group(&h).buckets[0]
		held, seen := holds[session]
		holds[session] = held || bytes.Contains(h.payload, wanted)
		if holds[session] && !held {
			c.Holding++
		}
		if seen {
			return
		}
		c.users[h.ports[0]]++
		c.users[h.ports[1]]++
		if h.protocol == layers.IPProtocolUDP && h.ports[1] == dnsPort && decodes(&message, h.payload) && len(message.Questions) > 0 {
			name := strings.ToLower(string(message.Questions[0].Name))
			c.Questions[name] = h.ports[0]
			c.askers[name]++
		}
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s with gopacket: %w", path, err)
	}
	c.Sessions = int64(len(holds))
	return c, nil
}

// RareName returns a name and a port that the same few DNS sessions have.
func (c *Census) RareName() (name string, port uint16, found bool) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(c.Questions)), func(name string) bool {
		return c.askers[name] != c.users[c.Questions[name]] || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || name == ""
	})
	if len(names) == 0 {
		return "", 0, false
	}
	// A long name is the least likely to have others under it.
	name = slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return name, c.Questions[name], true
}

// AbsentAddress is reserved for documentation, so that no traffic should have it.
func AbsentAddress() netip.Addr { return netip.AddrFrom4([4]byte{203, 0, 113, 77}) }
