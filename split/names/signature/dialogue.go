package signature

import "bytes"

// These protocols are dialogues of lines, and resemble each other: FTP and SMTP greet with
// 220, and FTP and POP3 log in with USER. What they share is only a Request or a Reply.

// FTP is the control connection of RFC 959.
var FTP = Signature{First: "12345" + "ACEFMNOPRSTUacefmnoprstu", TCP: func(m *Message) Evidence {
	data := m.Data
	if isNumberedReply(data) {
		return max(Reply, Proof.If(greetsAs(data, "FTP", "SMTP") || greetsAs(data, "FileZilla", "SMTP") ||
			begins(data, "227 Entering", "229 Entering", "230 Log", "230 User", "331 Please", "331 Password")))
	}
	if begins(data, "PASV\r\n", "EPSV\r\n", "SYST\r\n", "FEAT\r\n", "TYPE I\r\n", "AUTH TLS\r\n", "AUTH SSL\r\n") {
		return Proof
	}
	return Request.If(beginsWithWord(data,
		"USER", "PASS", "SYST", "FEAT", "OPTS", "PWD", "CWD", "TYPE", "PASV", "EPSV", "PORT", "EPRT", "RETR", "STOR", "NLST", "MLSD", "MDTM"))
}}

// SMTP is that of RFC 5321.
var SMTP = Signature{First: "2345EHMRehmr", TCP: func(m *Message) Evidence {
	data := m.Data
	if isNumberedReply(data) {
		return max(Reply, Proof.If(greetsAs(data, "SMTP", "FTP") || fits(data, "250 2.#.# ") ||
			begins(data, "250-") && contains(data, "PIPELINING\r", "8BITMIME\r", "STARTTLS\r")))
	}
	if beginsFold(data, "EHLO ") || beginsFold(data, "MAIL FROM:") || beginsFold(data, "RCPT TO:") {
		return Proof
	}
	return Request.If(beginsWithWord(data, "HELO"))
}}

func isNumberedReply(data []byte) bool { return fits(data, "### ") || fits(data, "###-") }

// greetsAs reports whether a whole greeting names one protocol and not the other. Letter
// case matters, since the host's name may be ftp.example.com or smtp.example.com.
func greetsAs(data []byte, own, other string) bool {
	line, whole := firstLine(data)
	return whole && begins(line, "220") && contains(line, own) && !contains(line, other)
}

// POP3 is that of RFC 1939. Redis also says +OK.
var POP3 = Signature{First: "+-ACDLPRSUacdlprsu", TCP: func(m *Message) Evidence {
	if beginsWithWord(m.Data, "+OK", "-ERR") {
		line, _ := firstLine(m.Data)
		return max(Reply, Proof.If(begins(line, "+OK ") && contains(line, "POP", "Dovecot")))
	}
	return max(Proof.If(begins(m.Data, "CAPA\r\n", "STLS\r\n", "UIDL\r\n")),
		Request.If(beginsWithWord(m.Data, "USER", "PASS", "APOP", "CAPA", "STLS", "STAT", "LIST", "UIDL", "RETR", "DELE")))
}}

// IMAP is that of RFC 9051. A line begins with a tag that the client chooses, or with a star.
var IMAP = Signature{First: "*." + digits + letters, TCP: func(m *Message) Evidence {
	const maxTag = 16
	tagSize := bytes.IndexByte(m.Data[:min(len(m.Data), maxTag)], ' ')
	if tagSize < 0 || !isPrintable(m.Data[:tagSize]) {
		return None
	}
	rest := m.Data[tagSize+1:]
	if !begins(m.Data, "* ") {
		return max(Reply.If(begins(rest, "OK ")), Request.If(beginsWithWord(rest,
			"CAPABILITY", "STARTTLS", "LOGIN", "AUTHENTICATE", "ID", "SELECT", "EXAMINE", "LIST", "STATUS", "FETCH", "UID", "IDLE", "NOOP", "LOGOUT")))
	}
	if line, _ := firstLine(rest); begins(line, "OK ", "PREAUTH ", "CAPABILITY ") && contains(line, "IMAP", "Dovecot") {
		return Proof
	}
	if _, afterNumber, ok := cutNumber(rest); ok {
		return Proof.If(begins(afterNumber, " FETCH (", " EXISTS\r\n"))
	}
	return Reply.If(beginsWithWord(rest, "OK", "PREAUTH", "CAPABILITY", "LIST", "FLAGS", "STATUS", "SEARCH"))
}}
