package workload

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

// Inventory is what a capture holds, for judging outputs that are not packets.
type Inventory struct {
	Sessions     int64
	Streams      int64 // directions of TCP sessions that have payload
	PayloadBytes int64 // of TCP and UDP
	Opaque       int64 // packets whose session is not known here
	// Questions has the names that DNS clients asked for, each with the port of the last to ask.
	Questions map[string]uint16

	sessionsByName map[string]int // how many sessions asked for a name
	sessionsByPort map[uint16]int // how many sessions use a port
}

// TakeInventory reads a capture.
func TakeInventory(path string) (*Inventory, error) {
	const dnsPort = 53
	inventory := &Inventory{Questions: map[string]uint16{}, sessionsByName: map[string]int{}, sessionsByPort: map[uint16]int{}}
	sessions, streams := map[key]bool{}, map[key]bool{}
	var d decoder
	var message layers.DNS
	err := ReadCapture(path, func(link layers.LinkType, _ gopacket.CaptureInfo, frame []byte) {
		h := d.decode(link, frame)
		if !h.hasPorts() {
			if h.opaque {
				inventory.Opaque++
			}
			return
		}
		inventory.PayloadBytes += int64(len(h.payload))
		if h.protocol == layers.IPProtocolTCP && len(h.payload) > 0 {
			streams[Rule{Group: "flow"}.group(&h).buckets[0]] = true
		}
		session := Rule{Group: "session"}.group(&h).buckets[0]
		if sessions[session] {
			return
		}
		sessions[session] = true
		inventory.sessionsByPort[h.ports[0]]++
		inventory.sessionsByPort[h.ports[1]]++
		if h.protocol == layers.IPProtocolUDP && h.ports[1] == dnsPort && decodes(&message, h.payload) && len(message.Questions) > 0 {
			name := strings.ToLower(string(message.Questions[0].Name))
			inventory.Questions[name] = h.ports[0]
			inventory.sessionsByName[name]++
		}
	})
	if err != nil {
		return nil, fmt.Errorf("reading %s with gopacket: %w", path, err)
	}
	inventory.Sessions, inventory.Streams = int64(len(sessions)), int64(len(streams))
	return inventory, nil
}

// RareName returns a name and a port that the same few DNS sessions have.
func (inventory *Inventory) RareName() (name string, port uint16, found bool) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(inventory.Questions)), func(name string) bool {
		return inventory.sessionsByName[name] != inventory.sessionsByPort[inventory.Questions[name]] || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789.-") != "" || name == ""
	})
	if len(names) == 0 {
		return "", 0, false
	}
	// A long name is the least likely to have subdomains, which --name would select too.
	name = slices.MaxFunc(names, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return name, inventory.Questions[name], true
}

// AbsentAddress is reserved for documentation, so that no traffic should have it.
func AbsentAddress() netip.Addr { return netip.AddrFrom4([4]byte{203, 0, 113, 77}) }
