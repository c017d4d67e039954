package dissect

import (
	"slices"
	"testing"
)

func TestPortsAreAllThoseOfTunnels(t *testing.T) {
	tunnel, _ := TunnelDefault.WithPorts([]TunnelPort{{4800, vxlan}})
	ports := tunnel.Ports()
	for port := range 1 << 16 {
		if listed := slices.Contains(ports, uint16(port)); listed != (tunnel.kindAt(uint16(port)) != none) {
			t.Errorf("port %d: listed is %t", port, listed)
		}
	}
}
