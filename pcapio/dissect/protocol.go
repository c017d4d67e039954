package dissect

import (
	"strconv"
	"strings"
)

// protocolNames lists the usual name of a protocol before its other names.
var protocolNames = [...]struct {
	name   string
	number uint8
}{
	{"TCP", TCP}, {"UDP", UDP}, {"ICMP", ICMP}, {"ICMPv6", ICMPv6}, {"SCTP", SCTP},
	{"icmp6", ICMPv6}, {"ipv6-icmp", ICMPv6},
	{"igmp", 2}, {"ipip", 4}, {"ipencap", 4}, {"egp", 8}, {"igrp", 9}, {"igp", 9}, {"dccp", 33},
	{"6in4", 41}, {"rsvp", 46}, {"gre", 47}, {"esp", 50}, {"ah", 51}, {"eigrp", 88}, {"ospf", 89},
	{"etherip", 97}, {"pim", 103}, {"ipcomp", 108}, {"vrrp", 112}, {"carp", 112}, {"l2tp", 115},
	{"isis", 124}, {"udplite", 136}, {"hip", 139},
}

// ProtocolName returns the name that bucket names and reports use for an IP
// protocol: TCP, UDP, SCTP, ICMP, ICMPv6, or else IP and the number, as in IP47.
func ProtocolName(protocol uint8) string {
	for _, p := range protocolNames[:5] {
		if p.number == protocol {
			return p.name
		}
	}
	return "IP" + strconv.Itoa(int(protocol))
}

// ProtocolNumber returns the IP protocol that has a name, in any letter case. It
// knows those of ProtocolName and the common ones, such as gre and ospf.
func ProtocolNumber(name string) (uint8, bool) {
	for _, p := range protocolNames {
		if strings.EqualFold(p.name, name) {
			return p.number, true
		}
	}
	// The round trip refuses "ip6", which means the version and not protocol 6.
	number, _ := strconv.ParseUint(strings.TrimPrefix(strings.ToUpper(name), "IP"), 10, 8)
	return uint8(number), strings.EqualFold(name, ProtocolName(uint8(number)))
}
