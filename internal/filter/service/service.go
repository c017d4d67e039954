// Package service knows the names of well-known ports. It has its own table, so
// that a name means the same on every machine. It has no state.
package service

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// A Service is a port that has a name.
type Service struct {
	Port uint16
	// Protocol is TCP or UDP if the service uses only that one, and otherwise 0.
	Protocol uint8
}

const (
	both = 0
	tcp  = dissect.TCP
	udp  = dissect.UDP
)

var services = [...]struct {
	name     string
	port     uint16
	protocol uint8
}{
	{"echo", 7, both}, {"discard", 9, both}, {"daytime", 13, both}, {"chargen", 19, both},
	{"ftp-data", 20, tcp}, {"ftp", 21, tcp}, {"ssh", 22, tcp}, {"telnet", 23, tcp}, {"smtp", 25, tcp},
	{"time", 37, both}, {"whois", 43, tcp}, {"tacacs", 49, both}, {"domain", 53, both}, {"dns", 53, both},
	{"bootps", 67, udp}, {"bootpc", 68, udp}, {"tftp", 69, udp}, {"gopher", 70, tcp}, {"finger", 79, tcp},
	{"http", 80, tcp}, {"www", 80, tcp}, {"kerberos", 88, both}, {"pop3", 110, tcp}, {"sunrpc", 111, both},
	{"auth", 113, tcp}, {"ident", 113, tcp}, {"nntp", 119, tcp}, {"ntp", 123, udp}, {"epmap", 135, tcp},
	{"netbios-ns", 137, udp}, {"netbios-dgm", 138, udp}, {"netbios-ssn", 139, tcp}, {"imap", 143, tcp},
	{"imap2", 143, tcp}, {"snmp", 161, both}, {"snmp-trap", 162, both}, {"snmptrap", 162, both},
	{"bgp", 179, tcp}, {"ldap", 389, both}, {"https", 443, both}, {"microsoft-ds", 445, tcp},
	{"smb", 445, tcp}, {"kpasswd", 464, both}, {"submissions", 465, tcp}, {"smtps", 465, tcp},
	{"isakmp", 500, udp}, {"syslog", 514, both}, {"printer", 515, tcp}, {"dhcpv6-client", 546, udp},
	{"dhcpv6-server", 547, udp}, {"rtsp", 554, both}, {"submission", 587, tcp}, {"ipp", 631, tcp},
	{"ldaps", 636, both}, {"ldp", 646, both}, {"domain-s", 853, both}, {"rsync", 873, tcp},
	{"ftps-data", 989, tcp}, {"ftps", 990, tcp}, {"imaps", 993, tcp}, {"pop3s", 995, tcp},
	{"socks", 1080, tcp}, {"openvpn", 1194, both}, {"ms-sql-s", 1433, tcp}, {"l2tp", 1701, udp},
	{"radius", 1812, both}, {"radius-acct", 1813, both}, {"ssdp", 1900, udp}, {"nfs", 2049, both},
	{"iscsi-target", 3260, tcp}, {"mysql", 3306, tcp}, {"ms-wbt-server", 3389, tcp}, {"rdp", 3389, both},
	{"ipsec-nat-t", 4500, udp}, {"sip", 5060, both}, {"sip-tls", 5061, both}, {"xmpp-client", 5222, tcp},
	{"xmpp-server", 5269, tcp}, {"mdns", 5353, udp}, {"llmnr", 5355, both}, {"postgresql", 5432, tcp},
	{"x11", 6000, tcp}, {"redis", 6379, tcp}, {"ircd", 6667, tcp}, {"http-alt", 8080, tcp}, {"git", 9418, tcp},
}

// Named returns the service that has a name, in any letter case.
func Named(name string) (Service, bool) {
	for _, s := range services {
		if strings.EqualFold(s.name, name) {
			return Service{s.port, s.protocol}, true
		}
	}
	return Service{}, false
}
