package dissect

import (
	"strings"
)

// This file knows the names of well-known ports. It has its own table, so
// that a name means the same on every machine. It has no state.

// A Service is a port that has a name.
type Service struct {
	Port uint16
	// Protocol is TCP or UDP if the service uses only that one, and otherwise 0.
	Protocol uint8
}

const (
	both    = 0
	overTCP = TCP
	overUDP = UDP
)

var services = [...]struct {
	name     string
	port     uint16
	protocol uint8
}{
	{"echo", 7, both}, {"discard", 9, both}, {"daytime", 13, both}, {"chargen", 19, both},
	{"ftp-data", 20, overTCP}, {"ftp", 21, overTCP}, {"ssh", 22, overTCP}, {"telnet", 23, overTCP}, {"smtp", 25, overTCP},
	{"time", 37, both}, {"whois", 43, overTCP}, {"tacacs", 49, both}, {"domain", 53, both}, {"dns", 53, both},
	{"bootps", 67, overUDP}, {"bootpc", 68, overUDP}, {"tftp", 69, overUDP}, {"gopher", 70, overTCP}, {"finger", 79, overTCP},
	{"http", 80, overTCP}, {"www", 80, overTCP}, {"kerberos", 88, both}, {"pop3", 110, overTCP}, {"sunrpc", 111, both},
	{"auth", 113, overTCP}, {"ident", 113, overTCP}, {"nntp", 119, overTCP}, {"ntp", 123, overUDP}, {"epmap", 135, overTCP},
	{"netbios-ns", 137, overUDP}, {"netbios-dgm", 138, overUDP}, {"netbios-ssn", 139, overTCP}, {"imap", 143, overTCP},
	{"imap2", 143, overTCP}, {"snmp", 161, both}, {"snmp-trap", 162, both}, {"snmptrap", 162, both},
	{"bgp", 179, overTCP}, {"ldap", 389, both}, {"https", 443, both}, {"microsoft-ds", 445, overTCP},
	{"smb", 445, overTCP}, {"kpasswd", 464, both}, {"submissions", 465, overTCP}, {"smtps", 465, overTCP},
	{"isakmp", 500, overUDP}, {"syslog", 514, both}, {"printer", 515, overTCP}, {"dhcpv6-client", 546, overUDP},
	{"dhcpv6-server", 547, overUDP}, {"rtsp", 554, both}, {"submission", 587, overTCP}, {"ipp", 631, overTCP},
	{"ldaps", 636, both}, {"ldp", 646, both}, {"domain-s", 853, both}, {"rsync", 873, overTCP},
	{"ftps-data", 989, overTCP}, {"ftps", 990, overTCP}, {"imaps", 993, overTCP}, {"pop3s", 995, overTCP},
	{"socks", 1080, overTCP}, {"openvpn", 1194, both}, {"ms-sql-s", 1433, overTCP}, {"l2tp", 1701, overUDP},
	{"radius", 1812, both}, {"radius-acct", 1813, both}, {"ssdp", 1900, overUDP}, {"nfs", 2049, both},
	{"iscsi-target", 3260, overTCP}, {"mysql", 3306, overTCP}, {"ms-wbt-server", 3389, overTCP}, {"rdp", 3389, both},
	{"ipsec-nat-t", 4500, overUDP}, {"sip", 5060, both}, {"sip-tls", 5061, both}, {"xmpp-client", 5222, overTCP},
	{"xmpp-server", 5269, overTCP}, {"mdns", 5353, overUDP}, {"llmnr", 5355, both}, {"postgresql", 5432, overTCP},
	{"x11", 6000, overTCP}, {"redis", 6379, overTCP}, {"ircd", 6667, overTCP}, {"http-alt", 8080, overTCP}, {"git", 9418, overTCP},
}

// ServiceNamed returns the service that has a name, in any letter case.
func ServiceNamed(name string) (Service, bool) {
	for _, s := range services {
		if strings.EqualFold(s.name, name) {
			return Service{s.port, s.protocol}, true
		}
	}
	return Service{}, false
}
