package signature

import (
	"bytes"
	"encoding/binary"
)

// SMB of any version follows the header of a NetBIOS session message. It may be compressed or encrypted.
var SMB = Signature{First: "\x00", TCP: func(m *Message) Evidence {
	const compressed = 0xfc
	return Proof.If(hasAt(m.Data, 5, "SMB") && m.Data[4] >= compressed)
}}

// TFTP has its request in one session, and the transfer in another.
var TFTP = Signature{First: "\x00", UDP: func(m *Message) Evidence {
	const read, write, block, acknowledgement, failure, options = 1, 2, 3, 4, 5, 6
	const header, defaultBlock, lastErrorCode = 4, 512, 8
	data := m.Data
	if len(data) < header {
		return None
	}
	switch data[1] {
	case read, write:
		name, mode, _ := bytes.Cut(data[2:], []byte{0})
		return Proof.If(len(name) > 0 && (beginsFold(mode, "octet\x00") || beginsFold(mode, "netascii\x00")))
	case options:
		return Proof.If(begins(data[2:], "blksize\x00", "tsize\x00", "timeout\x00", "windowsize\x00"))
	case failure:
		text, ended := bytes.CutSuffix(data[header:], []byte{0})
		return Proof.If(be16(data[2:]) <= lastErrorCode && ended && len(text) >= len("Denied") && isPrintable(text))
	case block:
		isNext := fits(m.Previous, "\x00\x03??") && follows(binary.BigEndian.Uint16(data[2:]), binary.BigEndian.Uint16(m.Previous[2:]))
		return max(Possible, Sequel.If(isNext && m.Size == header+defaultBlock))
	case acknowledgement:
		return Proof.If(m.Size == header && fits(m.Opposite, "\x00\x03??") && be16(data[2:]) == be16(m.Opposite[2:]) && be16(data[2:]) > 0)
	}
	return None
}}

const bitTorrentHandshake = "\x13BitTorrent protocol"

// BitTorrent includes its DHT, uTP, local discovery and trackers over UDP.
var BitTorrent = Signature{First: "\x00\x01\x13\x21\x41Bd",
	TCP: func(m *Message) Evidence { return Proof.If(begins(m.Data, bitTorrentHandshake)) },
	UDP: func(m *Message) Evidence {
		const trackerConnect = "\x00\x00\x04\x17\x27\x10\x19\x80"
		const utpHeader, utpSYN, utpState = 20, "\x41???????\x00\x00\x00\x00", 0x21
		switch data := m.Data; {
		case begins(data, trackerConnect, "BT-SEARCH * "), hasAt(data, utpHeader, bitTorrentHandshake),
			fits(data, "d#:") && contains(data, "1:ad2:id20:", "1:rd2:id20:"):
			return Proof
		case len(data) < utpHeader:
			return None
		case data[0] == utpState: // which repeats the connection and the sequence number of the SYN
			syn := m.Opposite
			return Proof.If(len(syn) >= utpHeader && fits(syn, utpSYN) && be16(data[2:]) == be16(syn[2:]) && be16(data[18:]) == be16(syn[16:]))
		}
		return Possible.If(fits(m.Data, utpSYN))
	},
}
