package names

import (
	"fmt"
	"slices"
	"strings"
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

var appNames = [...]string{
	TLS: "tls", DTLS: "dtls", QUIC: "quic", HTTP: "http", DNS: "dns", HTTP2: "http2",
	SSH: "ssh", Telnet: "telnet", RDP: "rdp", VNC: "vnc", SMB: "smb", Kerberos: "kerberos",
	LDAP: "ldap", FTP: "ftp", FTPData: "ftp-data", TFTP: "tftp", SMTP: "smtp", IMAP: "imap",
	POP3: "pop3", SIP: "sip", RTSP: "rtsp", RTP: "rtp", STUN: "stun", NTP: "ntp",
	DHCP: "dhcp", SNMP: "snmp", Syslog: "syslog", MySQL: "mysql", PostgreSQL: "postgresql", Redis: "redis",
	MQTT: "mqtt", Modbus: "modbus", BitTorrent: "bittorrent", WireGuard: "wireguard", OpenVPN: "openvpn",
}

// String returns the protocol's name in lower case, and "" for NoApp.
func (a App) String() string {
	if int(a) >= len(appNames) {
		return ""
	}
	return appNames[a]
}

// ParseApp returns the protocol with a name, in any letter case.
func ParseApp(name string) (App, error) {
	if at := slices.Index(appNames[:], strings.ToLower(name)); at > 0 {
		return App(at), nil
	}
	known := slices.Sorted(slices.Values(appNames[1:]))
	return NoApp, fmt.Errorf("there is no application protocol %q; use one of %s", name, strings.Join(known, ", "))
}
