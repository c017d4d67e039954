package dissect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// Tunnel says how far into tunnels the dissector looks. WithPorts makes further
// values, so compare its Depth with the constants.
type Tunnel uint8

// The depths.
const (
	TunnelDefault Tunnel = iota // IP-in-IP and GRE, up to the first TCP or UDP header
	TunnelInner                 // also the tunnels over UDP, and L2TP
	TunnelOuter                 // stop at the first IP header
)

// A TunnelPort says that a UDP port carries a kind of tunnel. Make one with
// ParseTunnelPort.
type TunnelPort struct {
	port uint16
	kind kind
}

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

// A Tunnel is passed with every frame and is one byte, so its upper bits are the
// number of a list of added ports. Lists never change, and last as long as the
// process. List 0 is empty.
const (
	depthBits = 2
	depthMask = 1<<depthBits - 1
)

var (
	portLists     [1 << (8 - depthBits)]atomic.Pointer[[]TunnelPort]
	portListMutex sync.Mutex // of those who add a list
)

// Depth returns t without any added ports: TunnelDefault, TunnelInner or
// TunnelOuter.
func (t Tunnel) Depth() Tunnel { return t & depthMask }

// withDepth returns t's added ports at another depth.
func (t Tunnel) withDepth(depth Tunnel) Tunnel { return t&^depthMask | depth }

// WithPorts returns a Tunnel of t's depth that also knows tunnels at these
// ports, in place of any that were added to t. Equal ports give equal values.
func (t Tunnel) WithPorts(ports []TunnelPort) (Tunnel, error) {
	if len(ports) == 0 {
		return t.Depth(), nil
	}
	ports = slices.Compact(slices.SortedFunc(slices.Values(ports), func(a, b TunnelPort) int {
		return cmp.Or(cmp.Compare(a.port, b.port), cmp.Compare(a.kind, b.kind))
	}))
	for i := 1; i < len(ports); i++ {
		if ports[i].port == ports[i-1].port {
			return t, fmt.Errorf("port %d is given to two kinds of tunnel: keep one", ports[i].port)
		}
	}
	portListMutex.Lock()
	defer portListMutex.Unlock()
	for i := 1; i < len(portLists); i++ {
		if portLists[i].CompareAndSwap(nil, &ports) || slices.Equal(*portLists[i].Load(), ports) {
			return Tunnel(i<<depthBits) | t.Depth(), nil
		}
	}
	return t, fmt.Errorf("one process can use at most %d different sets of tunnel ports", len(portLists)-1)
}

// kindAt returns the tunnel that a UDP port may carry, or none.
func (t Tunnel) kindAt(port uint16) kind {
	if added := portLists[t>>depthBits].Load(); added != nil {
		for _, tunnel := range *added {
			if tunnel.port == port {
				return tunnel.kind
			}
		}
	}
	return wellKnownTunnel(port)
}
