package names

import (
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/names/signature"
)

// An App is an application protocol.
type App uint8

// The protocols. Frozen: indexes store these numbers, so a new one goes at the end.
const (
	NoApp App = iota
	TLS
	DTLS
	QUIC
	HTTP
	DNS
	HTTP2
	SSH
	Telnet
	RDP
	VNC
	SMB
	Kerberos
	LDAP
	FTP
	FTPData // known only from the FTP session that announces it
	TFTP
	SMTP
	IMAP
	POP3
	SIP
	RTSP
	RTP
	STUN
	NTP
	DHCP
	SNMP
	Syslog
	MySQL
	PostgreSQL
	Redis
	MQTT
	Modbus
	BitTorrent
	WireGuard
	OpenVPN
)

// Revision counts the changes to the protocols and names that the analyser finds. An
// index records the revision that wrote it, and those of another are not used.
//
//  1. TLS, DTLS, QUIC, HTTP and DNS. Those indexes record no revision.
//  2. The other protocols, and the names in HTTP/2.
const Revision = 2

// MaxAppName is the most bytes that the name of a protocol may have.
const MaxAppName = 16

// apps describes each protocol. Those that the Parser reads for their names need no signature.
var apps = [...]struct {
	name      string
	signature *signature.Signature
}{
	TLS:        {"tls", nil},
	DTLS:       {"dtls", nil},
	QUIC:       {"quic", nil},
	HTTP:       {"http", nil},
	DNS:        {"dns", nil},
	HTTP2:      {"http2", &http2Signature},
	SSH:        {"ssh", &signature.SSH},
	Telnet:     {"telnet", &signature.Telnet},
	RDP:        {"rdp", &signature.RDP},
	VNC:        {"vnc", &signature.VNC},
	SMB:        {"smb", &signature.SMB},
	Kerberos:   {"kerberos", &signature.Kerberos},
	LDAP:       {"ldap", &signature.LDAP},
	FTP:        {"ftp", &signature.FTP},
	FTPData:    {"ftp-data", nil},
	TFTP:       {"tftp", &signature.TFTP},
	SMTP:       {"smtp", &signature.SMTP},
	IMAP:       {"imap", &signature.IMAP},
	POP3:       {"pop3", &signature.POP3},
	SIP:        {"sip", &signature.SIP},
	RTSP:       {"rtsp", &signature.RTSP},
	RTP:        {"rtp", &signature.RTP},
	STUN:       {"stun", &signature.STUN},
	NTP:        {"ntp", &signature.NTP},
	DHCP:       {"dhcp", &signature.DHCP},
	SNMP:       {"snmp", &signature.SNMP},
	Syslog:     {"syslog", &signature.Syslog},
	MySQL:      {"mysql", &signature.MySQL},
	PostgreSQL: {"postgresql", &signature.PostgreSQL},
	Redis:      {"redis", &signature.Redis},
	MQTT:       {"mqtt", &signature.MQTT},
	Modbus:     {"modbus", &signature.Modbus},
	BitTorrent: {"bittorrent", &signature.BitTorrent},
	WireGuard:  {"wireguard", &signature.WireGuard},
	OpenVPN:    {"openvpn", &signature.OpenVPN},
}

// String returns the protocol's name in lower case, and "" for NoApp.
func (a App) String() string {
	if int(a) >= len(apps) {
		return ""
	}
	return apps[a].name
}

// ParseApp returns the protocol with a name, in any letter case.
func ParseApp(name string) (App, error) {
	var known []string
	for app := NoApp + 1; int(app) < len(apps); app++ {
		if strings.EqualFold(name, app.String()) {
			return app, nil
		}
		known = append(known, app.String())
	}
	slices.Sort(known)
	return NoApp, fmt.Errorf("there is no application protocol %q; use one of %s", name, strings.Join(known, ", "))
}
