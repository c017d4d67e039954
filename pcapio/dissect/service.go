package dissect

import "strings"

// This file knows the names of well-known ports. It has its own table, so that
// a name means the same on every machine.

// A Service is a port that has a name.
type Service struct {
	Port uint16
	// Protocol is TCP or UDP if the service uses only that one, and otherwise 0.
	Protocol uint8
}

const tcpAndUDP = 0

var services = [...]struct {
	name     string
	port     uint16
	protocol uint8
}{
	{"echo", 7, tcpAndUDP}, {"discard", 9, tcpAndUDP}, {"daytime", 13, tcpAndUDP}, {"chargen", 19, tcpAndUDP},
	{"ftp-data", 20, TCP}, {"ftp", 21, TCP}, {"ssh", 22, TCP}, {"telnet", 23, TCP}, {"smtp", 25, TCP},
	{"time", 37, tcpAndUDP}, {"whois", 43, TCP}, {"tacacs", 49, tcpAndUDP}, {"domain", 53, tcpAndUDP}, {"dns", 53, tcpAndUDP},
	{"bootps", 67, UDP}, {"bootpc", 68, UDP}, {"tftp", 69, UDP}, {"gopher", 70, TCP}, {"finger", 79, TCP},
	{"http", 80, TCP}, {"www", 80, TCP}, {"kerberos", 88, tcpAndUDP}, {"pop3", 110, TCP}, {"sunrpc", 111, tcpAndUDP},
	{"auth", 113, TCP}, {"ident", 113, TCP}, {"nntp", 119, TCP}, {"ntp", 123, UDP}, {"epmap", 135, TCP},
	{"netbios-ns", 137, UDP}, {"netbios-dgm", 138, UDP}, {"netbios-ssn", 139, TCP}, {"imap", 143, TCP},
	{"imap2", 143, TCP}, {"snmp", 161, tcpAndUDP}, {"snmp-trap", 162, tcpAndUDP}, {"snmptrap", 162, tcpAndUDP},
	{"bgp", 179, TCP}, {"ldap", 389, tcpAndUDP}, {"https", 443, tcpAndUDP}, {"microsoft-ds", 445, TCP},
	{"smb", 445, TCP}, {"kpasswd", 464, tcpAndUDP}, {"submissions", 465, TCP}, {"smtps", 465, TCP},
	{"isakmp", 500, UDP}, {"syslog", 514, tcpAndUDP}, {"printer", 515, TCP}, {"dhcpv6-client", 546, UDP},
	{"dhcpv6-server", 547, UDP}, {"rtsp", 554, tcpAndUDP}, {"submission", 587, TCP}, {"ipp", 631, TCP},
	{"ldaps", 636, tcpAndUDP}, {"ldp", 646, tcpAndUDP}, {"domain-s", 853, tcpAndUDP}, {"rsync", 873, TCP},
	{"ftps-data", 989, TCP}, {"ftps", 990, TCP}, {"imaps", 993, TCP}, {"pop3s", 995, TCP},
	{"socks", 1080, TCP}, {"openvpn", 1194, tcpAndUDP}, {"ms-sql-s", 1433, TCP}, {"l2tp", 1701, UDP},
	{"radius", 1812, tcpAndUDP}, {"radius-acct", 1813, tcpAndUDP}, {"ssdp", 1900, UDP}, {"nfs", 2049, tcpAndUDP},
	{"iscsi-target", 3260, TCP}, {"mysql", 3306, TCP}, {"ms-wbt-server", 3389, TCP}, {"rdp", 3389, tcpAndUDP},
	{"ipsec-nat-t", 4500, UDP}, {"sip", 5060, tcpAndUDP}, {"sip-tls", 5061, tcpAndUDP}, {"xmpp-client", 5222, TCP},
	{"xmpp-server", 5269, TCP}, {"mdns", 5353, UDP}, {"llmnr", 5355, tcpAndUDP}, {"postgresql", 5432, TCP},
	{"x11", 6000, TCP}, {"redis", 6379, TCP}, {"ircd", 6667, TCP}, {"http-alt", 8080, TCP}, {"git", 9418, TCP},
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
