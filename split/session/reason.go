package session

// A Reason says why a packet has no bucket.
type Reason uint8

// The reasons, and their number.
const (
	UnknownLink Reason = iota
	NotIP
	Malformed
	NotTCPOrUDP
	LoneFragment
	NoMAC
	NoBSSID
	NoVLAN
	NotTCP
	Reasons
)

// String returns the reason as reports spell it. Scripts depend on these names.
func (r Reason) String() string {
	return [Reasons]string{
		UnknownLink:  "unknown_link_type",
		NotIP:        "not_ip",
		Malformed:    "cut_or_malformed_header",
		NotTCPOrUDP:  "not_tcp_or_udp",
		LoneFragment: "no_first_fragment",
		NoMAC:        "no_mac_address",
		NoBSSID:      "no_bssid",
		NotTCP:       "not_tcp",
		NoVLAN:       "no_vlan_tag",
	}[r]
}
