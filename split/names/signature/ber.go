package signature

// The universal tags of ASN.1.
const (
	berInteger    = 0x02
	berString     = 0x04
	berEnumerated = 0x0a
	berSequence   = 0x30
)

// A berElement is as much of an element as there is. It is zero if the header is cut or
// malformed. Unlike package asn1, it takes the padded lengths that these protocols send.
type berElement struct {
	tag byte
	// size is that of the whole element, and contentSize that of its content, as the header states them.
	size, contentSize int
	content, rest     []byte
}

func readBER(data []byte) berElement {
	const longForm, maxLengthBytes, maxSize = 0x80, 4, 1 << 24
	if len(data) < 2 {
		return berElement{}
	}
	header, length := 2, uint32(data[1])
	if length >= longForm {
		header += int(length - longForm)
		if header == 2 || header > min(2+maxLengthBytes, len(data)) {
			return berElement{}
		}
		length = 0
		for _, b := range data[2:header] {
			length = length<<8 | uint32(b)
		}
	}
	if length > maxSize {
		return berElement{}
	}
	size := header + int(length)
	end := min(size, len(data))
	return berElement{data[0], size, int(length), data[header:end], data[end:]}
}

// Kerberos is what a client and a KDC exchange. Over TCP, a length comes before each message.
var Kerberos = Signature{First: "\x00\x6a\x6b\x6c\x6d\x7e", UDP: judgeKerberos, TCP: func(m *Message) Evidence {
	const header = 4
	return judgeKerberos(&Message{Data: m.Data[min(header, len(m.Data)):]}).If(m.Data[0] == 0)
}}

// judgeKerberos looks for version 5, and then a message type that repeats the tag.
func judgeKerberos(m *Message) Evidence {
	const application, version, messageType = 0x60, "?\x03\x02\x01\x05", "?\x03\x02\x01"
	message := readBER(m.Data)
	fields := readBER(message.content)
	return Proof.If(fields.tag == berSequence && fields.size == message.contentSize &&
		fits(fields.content, version+messageType+"?") && fields.content[len(version+messageType)] == message.tag-application)
}

// LDAP has a message ID and an operation in a sequence. Windows also sends it over UDP.
var LDAP = Signature{First: "\x30", TCP: judgeLDAP, UDP: judgeLDAP}

// ldapFirstFields has the tag of each operation's first field, by the tag of the operation.
var ldapFirstFields = [256]byte{
	0x60: berInteger, 0x77: 0x80, // bind, and extended operations such as StartTLS
	0x63: berString, 0x64: berString, 0x66: berString, 0x68: berString, 0x6c: berString, 0x6e: berString, // those that name an entry
	0x61: berEnumerated, 0x65: berEnumerated, 0x67: berEnumerated, 0x69: berEnumerated, // results
	0x6b: berEnumerated, 0x6d: berEnumerated, 0x6f: berEnumerated, 0x78: berEnumerated,
}

func judgeLDAP(m *Message) Evidence {
	const maxIDSize, controls = 4, 0xa0
	message := readBER(m.Data)
	id := readBER(message.content)
	if id.tag != berInteger || id.contentSize == 0 || id.contentSize > maxIDSize {
		return None
	}
	operation := readBER(id.rest)
	first := readBER(operation.content)
	left := message.contentSize - id.size - operation.size
	return Proof.If(first.tag != 0 && first.tag == ldapFirstFields[operation.tag] && first.size <= operation.contentSize &&
		(left == 0 || left > 0 && (len(operation.rest) == 0 || operation.rest[0] == controls)))
}

// SNMP has its version, and then a community and a PDU, or the header of version 3.
var SNMP = Signature{First: "\x30", UDP: func(m *Message) Evidence {
	const firstPDU, lastPDU = 0xa0, 0xa8
	message := readBER(m.Data)
	version := readBER(message.content)
	second := readBER(version.rest)
	third := readBER(second.rest)
	switch {
	case version.tag != berInteger || version.contentSize != 1 || message.size > m.Size:
		return None
	case begins(version.content, "\x03"):
		return Proof.If(second.tag == berSequence && readBER(second.content).tag == berInteger && third.tag == berString)
	}
	return Proof.If(begins(version.content, "\x00", "\x01") && second.tag == berString && firstPDU <= third.tag && third.tag <= lastPDU)
}}
