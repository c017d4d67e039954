package dissect

import (
	"slices"
	"strings"
)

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

// ProtocolOfKeyword returns the IP protocol that has one of IANA's names, in lower case.
func ProtocolOfKeyword(keyword string) (uint8, bool) {
	number := slices.Index(protocolKeywords, keyword)
	return uint8(number), number >= 0
}
