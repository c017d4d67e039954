package dissect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unique"
)

// A Tunnel says how far into tunnels the dissector looks, and at which further UDP
// ports it expects them. It does not change, and is comparable. To ignore the added
// ports, compare its Depth. The zero value is TunnelDefault.
type Tunnel struct {
	depth depth
	// added is zero, or has addedPortSize bytes for each added port: the port and its
	// kind. A handle makes equal ports give equal Tunnels, and is only one word to
	// pass with each frame.
	added unique.Handle[string]
}

const addedPortSize = 3

type depth uint8

const (
	defaultDepth depth = iota
	innerDepth
	outerDepth
)

// The depths, without added ports.
var (
	TunnelDefault = Tunnel{depth: defaultDepth} // IP-in-IP and GRE, up to the first TCP or UDP header
	TunnelInner   = Tunnel{depth: innerDepth}   // also the tunnels over UDP, and L2TP
	TunnelOuter   = Tunnel{depth: outerDepth}   // stop at the first IP header
)

// A TunnelPort says that a UDP port carries a kind of tunnel. Make one with
// ParseTunnelPort.
type TunnelPort struct {
	port uint16
	kind kind
}

// wellKnownPorts are those of wellKnownTunnel.
var wellKnownPorts = [...]uint16{4789, 4790, 8472, 6081, 2152, 3544, 5247, 37008, 1701, 6635}

// wellKnownTunnel returns the tunnel that a UDP port carries by convention, or none.
func wellKnownTunnel(port uint16) kind {
	switch port {
	case 4789, 4790, 8472:
		return vxlan
	case 6081:
		return geneve
	case 2152:
		return gtp
	case 3544:
		return teredo
	case 5247:
		return capwap
	case 37008:
		return tzsp
	case 1701:
		return l2tp
	case 6635:
		return mpls
	}
	return none
}

var tunnelNames = [...]struct {
	name string
	kind kind
}{
	{"vxlan", vxlan}, {"geneve", geneve}, {"gtp", gtp}, {"teredo", teredo},
	{"capwap", capwap}, {"tzsp", tzsp}, {"l2tp", l2tp}, {"mpls", mpls},
}

// tunnelKindNames returns the kinds of tunnel that ParseTunnelPort knows.
func tunnelKindNames() []string {
	var names []string
	for _, tunnel := range tunnelNames {
		names = append(names, tunnel.name)
	}
	return names
}

// ParseTunnelPort reads a tunnel's name and a port, as in vxlan=4800.
func ParseTunnelPort(text string) (TunnelPort, error) {
	name, number, found := strings.Cut(text, "=")
	if !found {
		return TunnelPort{}, errors.New("write a tunnel and a UDP port, as in vxlan=4800")
	}
	name = strings.ToLower(strings.TrimSpace(name))
	switch name {
	case "gtp-u", "gtpu":
		name = "gtp"
	case "vxlan-gpe":
		name = "vxlan"
	}
	i := slices.Index(tunnelKindNames(), name)
	if i < 0 {
		return TunnelPort{}, fmt.Errorf("%q is not a tunnel over UDP: use one of %s", name, strings.Join(tunnelKindNames(), ", "))
	}
	port, err := strconv.ParseUint(strings.TrimSpace(number), 10, 16)
	if err != nil || port == 0 {
		return TunnelPort{}, fmt.Errorf("%q is not a port: use a number from 1 to 65535", number)
	}
	return TunnelPort{uint16(port), tunnelNames[i].kind}, nil
}

// Depth returns t without any added ports: TunnelDefault, TunnelInner or
// TunnelOuter.
func (t Tunnel) Depth() Tunnel { return Tunnel{depth: t.depth} }

// WithPorts returns a Tunnel of t's depth that also knows tunnels at these
// ports, in place of any that were added to t. Equal ports give equal values.
func (t Tunnel) WithPorts(ports []TunnelPort) (Tunnel, error) {
	if len(ports) == 0 {
		return t.Depth(), nil
	}
	ports = slices.Compact(slices.SortedFunc(slices.Values(ports), func(a, b TunnelPort) int {
		return cmp.Or(cmp.Compare(a.port, b.port), cmp.Compare(a.kind, b.kind))
	}))
	var added []byte
	for i, p := range ports {
		if i > 0 && p.port == ports[i-1].port {
			return t, fmt.Errorf("port %d is given to two kinds of tunnel: keep one", p.port)
		}
		added = append(added, byte(p.port>>8), byte(p.port), byte(p.kind))
	}
	return Tunnel{t.depth, unique.Make(string(added))}, nil
}

// kindAt returns the tunnel that a UDP port may carry, or none.
func (t Tunnel) kindAt(port uint16) kind {
	if t == t.Depth() {
		return wellKnownTunnel(port)
	}
	for added := t.added.Value(); len(added) >= addedPortSize; added = added[addedPortSize:] {
		if uint16(added[0])<<8|uint16(added[1]) == port {
			return kind(added[2])
		}
	}
	return wellKnownTunnel(port)
}
