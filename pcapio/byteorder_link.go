package pcapio

import "encoding/binary"

// swapLinkHeader changes the byte order of the link header fields that follow the byte
// order of the file, which was from. It swaps the same fields as libpcap and Wireshark,
// as far as they were captured.
func swapLinkHeader(linkType uint16, from byteOrder, frame []byte) {
	switch linkType {
	case linkNFLOG:
		swapNFLOG(from, frame)
	case linkUSB, linkUSBMapped:
		swapUSB(from, frame, linkType == linkUSBMapped)
	case linkPflog:
		// The header begins with its length. Old ones end before the user and process numbers.
		if len(frame) > 0 {
			integerFields{skip: 44, width: 4, count: 4}.swap(frame[:min(len(frame), int(frame[0]))])
		}
	case linkCooked:
		swapCAN(frame, 14, 16)
	case linkCooked2:
		swapCAN(frame, 0, 20)
	}
}

// swapNFLOG swaps the length and the type of each attribute.
//
//	family | version | resource (2) | length (2) | type (2) | value, padded | …
func swapNFLOG(from byteOrder, frame []byte) {
	const header, attributeHeader = 4, 4
	if len(frame) < header || frame[1] != 0 {
		return
	}
	for at := header; at+attributeHeader <= len(frame); {
		size := padded(int(from.uint16(frame[at:])))
		integerFields{skip: at, width: 2, count: 2}.swap(frame)
		if size < attributeHeader {
			return
		}
		at += size
	}
}

// swapUSB swaps the header of Linux's usbmon. The mapped kind is 16 bytes longer, and is
// followed by a descriptor for each part of an isochronous transfer.
func swapUSB(from byteOrder, frame []byte, mapped bool) {
	const (
		transferType, isochronous = 9, 0
		descriptorCount           = 60
		mappedHeader, descriptor  = 64, 16
	)
	// The identifier; the bus; seconds; microseconds, status and two lengths.
	for _, field := range [...]integerFields{{0, 8, 1}, {12, 2, 1}, {16, 8, 1}, {24, 4, 4}} {
		field.swap(frame)
	}
	isIsochronous := len(frame) > transferType && frame[transferType] == isochronous
	if isIsochronous { // two counts stand in place of the setup packet
		integerFields{40, 4, 2}.swap(frame)
	}
	if !mapped {
		return
	}
	if isIsochronous && len(frame) >= mappedHeader {
		for i := range int(min(from.uint32(frame[descriptorCount:]), uint32(len(frame)/descriptor))) {
			integerFields{mappedHeader + i*descriptor, 4, 3}.swap(frame)
		}
	}
	integerFields{48, 4, 4}.swap(frame)
}

// swapCAN swaps the SocketCAN header that follows a cooked header, if there is one.
func swapCAN(frame []byte, protocolAt, header int) {
	const classic, flexible, extraLong = 0x0c, 0x0d, 0x0e
	if len(frame) < header {
		return
	}
	switch binary.BigEndian.Uint16(frame[protocolAt:]) {
	case classic, flexible:
		integerFields{header, 4, 1}.swap(frame)
	case extraLong: // priority, payload length and acceptance field
		for _, field := range [...]integerFields{{0, 4, 1}, {6, 2, 1}, {8, 4, 1}} {
			field.swap(frame[header:])
		}
	}
}
