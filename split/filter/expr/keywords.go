package expr

import "github.com/capsplit/capsplit/pcapio/dissect"

// protocolNamed returns what a keyword such as ether, ip6 or tcp stands for.
func protocolNamed(word string) (protocol, bool) {
	switch word {
	case "ether", "link", "fddi", "wlan":
		return protocol{layer: linkLayer}, true
	case "ip":
		return protocol{layer: networkLayer, families: ipv4}, true
	case "ip6":
		return protocol{layer: networkLayer, families: ipv6}, true
	case "arp":
		return protocol{layer: networkLayer, families: arp}, true
	case "rarp":
		return protocol{layer: networkLayer, families: rarp}, true
	case "tcp", "udp", "sctp", "ah", "esp", "pim":
		return overIP(ipv4|ipv6, word), true
	case "icmp", "igmp", "igrp", "vrrp", "carp":
		return overIP(ipv4, word), true
	case "icmp6":
		return overIP(ipv6, word), true
	}
	return protocol{}, false
}

// overIP returns the protocol with a name, when these versions of IP carry it.
func overIP(versions families, name string) protocol {
	number, _ := dissect.ProtocolNumber(name)
	return protocol{transportLayer, versions, number}
}

func hasPorts(number uint8) bool {
	return number == dissect.TCP || number == dissect.UDP || number == dissect.SCTP
}

// EtherTypes.
const (
	typeIPv4 = 0x0800
	typeARP  = 0x0806
	typeRARP = 0x8035
	typeIPv6 = 0x86dd
)

func familyOf(etherType uint16) families {
	switch etherType {
	case typeIPv4:
		return ipv4
	case typeIPv6:
		return ipv6
	case typeARP:
		return arp
	case typeRARP:
		return rarp
	}
	return 0
}

// constants are libpcap's names for offsets and values in comparisons.
var constants = [...]struct {
	name   string
	number uint32
}{
	{"tcpflags", 13},
	{"tcp-fin", 0x01}, {"tcp-syn", 0x02}, {"tcp-rst", 0x04}, {"tcp-push", 0x08},
	{"tcp-ack", 0x10}, {"tcp-urg", 0x20}, {"tcp-ece", 0x40}, {"tcp-cwr", 0x80},

	{"icmptype", 0}, {"icmpcode", 1},
	{"icmp-echoreply", 0}, {"icmp-unreach", 3}, {"icmp-sourcequench", 4}, {"icmp-redirect", 5},
	{"icmp-echo", 8}, {"icmp-routeradvert", 9}, {"icmp-routersolicit", 10}, {"icmp-timxceed", 11},
	{"icmp-paramprob", 12}, {"icmp-tstamp", 13}, {"icmp-tstampreply", 14}, {"icmp-ireq", 15},
	{"icmp-ireqreply", 16}, {"icmp-maskreq", 17}, {"icmp-maskreply", 18},

	{"icmp6type", 0}, {"icmp6code", 1},
	{"icmp6-destinationunreach", 1}, {"icmp6-packettoobig", 2}, {"icmp6-timeexceeded", 3},
	{"icmp6-parameterproblem", 4}, {"icmp6-echo", 128}, {"icmp6-echoreply", 129},
	{"icmp6-multicastlistenerquery", 130}, {"icmp6-multicastlistenerreportv1", 131},
	{"icmp6-multicastlistenerdone", 132}, {"icmp6-routersolicit", 133}, {"icmp6-routeradvert", 134},
	{"icmp6-neighborsolicit", 135}, {"icmp6-neighboradvert", 136}, {"icmp6-redirect", 137},
	{"icmp6-routerrenum", 138}, {"icmp6-nodeinformationquery", 139}, {"icmp6-nodeinformationresponse", 140},
	{"icmp6-ineighbordiscoverysolicit", 141}, {"icmp6-ineighbordiscoveryadvert", 142},
	{"icmp6-multicastlistenerreportv2", 143}, {"icmp6-homeagentdiscoveryrequest", 144},
	{"icmp6-homeagentdiscoveryreply", 145}, {"icmp6-mobileprefixsolicit", 146},
	{"icmp6-mobileprefixadvert", 147}, {"icmp6-certpathsolicit", 148}, {"icmp6-certpathadvert", 149},
	{"icmp6-multicastrouteradvert", 151}, {"icmp6-multicastroutersolicit", 152},
	{"icmp6-multicastrouterterm", 153},
}

func constantNamed(word string) (uint32, bool) {
	for _, c := range constants {
		if c.name == word {
			return c.number, true
		}
	}
	return 0, false
}

// unsupportedKeyword reports whether tcpdump has a keyword that this package lacks,
// and returns any advice to add to the error.
func unsupportedKeyword(word string) (advice string, isUnsupported bool) {
	switch word {
	case "mpls", "pppoes":
		return "; leave it out, since other tests see through labels and PPPoE", true
	case "geneve", "vxlan":
		return "; with --tunnel inner, other tests see into these tunnels", true
	case "protochain":
		return "; --proto looks past IPv6 extension headers", true
	case "gateway", "inbound", "outbound", "ifindex", "byte", "pppoed", "llc", "radio",
		"ppp", "slip", "tr", "stp", "ipx", "netbeui", "atalk", "aarp", "decnet", "lat", "sca", "moprc", "mopdl",
		"iso", "osi", "esis", "es-is", "isis", "is-is", "clnp", "l1", "l2", "iih", "lsp", "snp", "csnp", "psnp",
		"type", "subtype", "dir", "direction", "ra", "ta", "addr1", "addr2", "addr3", "addr4",
		"address1", "address2", "address3", "address4",
		"on", "ifname", "rset", "ruleset", "rnr", "rulenum", "srnr", "subrulenum", "reason", "action",
		"lane", "metac", "bcc", "oam", "oamf4", "oamf4ec", "oamf4sc", "oamf4e", "oamf4s", "sc", "ilmic", "vpi", "vci",
		"connectmsg", "metaconnect", "fisu", "lssu", "lsu", "msu", "hfisu", "hlssu", "hmsu",
		"sio", "opc", "dpc", "sls", "hsio", "hopc", "hdpc", "hsls":
		return "", true
	}
	return "", false
}
