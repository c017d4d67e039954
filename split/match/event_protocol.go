package match

import (
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A protocol is the number of an IP protocol, or one of two classes of them.
type protocol uint16

const (
	anyProtocol protocol = 256 + iota
	// otherProtocol is any but TCP, UDP and ICMP, which is all that Zeek's unknown_transport says.
	otherProtocol
)

// protocolOf makes one protocol of ICMP and ICMPv6, as Zeek does. The addresses tell them apart.
func protocolOf(number uint8) protocol {
	if number == dissect.ICMPv6 {
		return dissect.ICMP
	}
	return protocol(number)
}

func (p protocol) isOther() bool { return p != dissect.TCP && p != dissect.UDP && p != dissect.ICMP }

// protocolKeywords are IANA's names of the IP protocols by number, as Suricata spells them.
var protocolKeywords = strings.Fields(`
	hopopt icmp igmp ggp ip-in-ip st tcp cbt egp igp
	bbn-rcc-mon nvp-ii pup argus emcon xnet chaos udp mux dcn-meas
	hmp prm xns-idp trunk-1 trunk-2 leaf-1 leaf-2 rdp irtp iso-tp4
	netblt mfe-nsp merit-inp dccp 3pc idpr xtp ddp idpr-cmtp tp++
	il ipv6 sdrp ipv6-route ipv6-frag idrp rsvp gre dsr bna
	esp ah i-nlsp swipe narp mobile tlsp skip ipv6-icmp ipv6-nonxt
	ipv6-opts any cftp any sat-expak kryptolan rvd ippc any sat-mon
	visa ipcu cpnx cphb wsn pvp br-sat-mon sun-nd wb-mon wb-expak
	iso-ip vmtp secure-vmtp vines ttp nsfnet-igp dgp tcf eigrp ospf
	sprite-rpc larp mtp ax.25 os micp scc-sp etherip encap any
	gmtp ifmp pnni pim aris scps qnx a/n ipcomp snp
	compaq-peer ipx-in-ip vrrp pgm any l2tp ddx iatp stp srp
	uti smp sm ptp is-is fire crtp crudp sscopmce iplt
	sps pipe sctp fc rsvp-e2e-ignore mobility udplite mpls-in-ip manet hip
	shim6 wesp rohc ethernet`)

// protocol returns anyProtocol for a name that is missing or unknown.
func (f *eventFields) protocol() protocol {
	name := strings.ToLower(f.text[protocolName])
	for _, digits := range [...]string{f.text[protocolNumber], name} {
		if number, err := strconv.ParseUint(digits, 10, 8); err == nil {
			return protocolOf(uint8(number))
		}
	}
	if name == "unknown_transport" || name == "any" { // Suricata calls five protocols Any
		return otherProtocol
	}
	if number := slices.Index(protocolKeywords, name); number >= 0 {
		return protocolOf(uint8(number))
	}
	if number, known := dissect.ProtocolNumber(name); known {
		return protocolOf(number)
	}
	return anyProtocol
}
