package signature

import "bytes"

// These protocols are dialogues of lines, and resemble each other: FTP and SMTP greet with
// 220, and FTP and POP3 log in with USER. What they share is only a Request or a Reply.

// FTP is the control connection of RFC 959.
var FTP = Signature{First: "12345" + letters, TCP: func(m *Message) Evidence {
	line, whole := firstLine(m.Data)
	switch {
	case !isNumberedReply(line):
	case whole && begins(line, "220") && contains(line, "FTP", "FileZilla") && !contains(line, "SMTP"),
		begins(line, "227 Entering", "229 Entering", "230 Log", "230 User", "331 Please", "331 Password"):
		return Proof
	default:
		return Reply
	}
	if begins(m.Data, "PASV\r\n", "EPSV\r\n", "SYST\r\n", "FEAT\r\n", "TYPE I\r\n", "AUTH TLS\r\n", "AUTH SSL\r\n") {
		return Proof
	}
	return Request.If(beginsWithWord(m.Data,
		"USER", "PASS", "SYST", "FEAT", "OPTS", "PWD", "CWD", "TYPE", "PASV", "EPSV", "PORT", "EPRT", "RETR", "STOR", "NLST", "MLSD", "MDTM"))
}}

// SMTP is that of RFC 5321.
var SMTP = Signature{First: "2345EHMRSehmrs", TCP: func(m *Message) Evidence {
	line, whole := firstLine(m.Data)
	switch {
	case !isNumberedReply(line):
	case whole && begins(line, "220") && contains(line, "SMTP") && !contains(line, "FTP"),
		begins(line, "250-") && contains(m.Data, "PIPELINING\r", "8BITMIME\r", "STARTTLS\r"),
		fits(line, "250 2.#.# "):
		return Proof
	default:
		return Reply
	}
	if whole && beginsFold(line, "EHLO ") || beginsFold(line, "MAIL FROM:") || beginsFold(line, "RCPT TO:") {
		return Proof
	}
	return Request.If(beginsWithWord(m.Data, "HELO", "EHLO"))
}}

func isNumberedReply(line []byte) bool { return fits(line, "### ") || fits(line, "###-") }

// POP3 is that of RFC 1939. Redis also says +OK.
var POP3 = Signature{First: "+-" + letters, TCP: func(m *Message) Evidence {
	line, _ := firstLine(m.Data)
	switch {
	case begins(line, "+OK ") && contains(line, "POP", "Dovecot"), begins(m.Data, "CAPA\r\n", "STLS\r\n", "UIDL\r\n"):
		return Proof
	case beginsWithWord(m.Data, "+OK", "-ERR"):
		return Reply
	}
	return Request.If(beginsWithWord(m.Data, "USER", "PASS", "APOP", "CAPA", "STLS", "STAT", "LIST", "UIDL", "RETR", "DELE"))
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
