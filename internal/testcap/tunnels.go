package testcap

import "slices"

// InERSPAN returns a frame inside ERSPAN of type II, on its way from the address src to 192.0.2.2.
func InERSPAN(src string, frame []byte) []byte {
	const gre = 47
	headers := []byte{0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 0, 0, 1, 0, 0, 0, 0}
	return IP(src, "192.0.2.2", gre, slices.Concat(headers, frame))
}

// InGTP returns the IP packet of a frame inside GTP-U, on its way from src to 192.0.2.2.
func InGTP(src string, frame []byte) []byte {
	packet := RawIP(frame)
	return UDP(src, "192.0.2.2:2152", slices.Concat([]byte{0x30, 0xff, byte(len(packet) >> 8), byte(len(packet)), 0, 0, 0, 1}, packet))
}

// WithCiscoTime returns an Ethernet frame with Cisco's timestamp tag added.
func WithCiscoTime(frame []byte) []byte {
	return slices.Concat(frame[:12], []byte{0x89, 0x88, 0, 0, 0x3c, 0x33, 0x60, 0x80}, frame[12:])
}

// AsWifi returns an Ethernet frame as the 802.11 frame that a station sends to its access point.
func AsWifi(frame []byte) []byte {
	control, accessPoint, sequenceAndSNAP := []byte{8, 1, 0, 0}, []byte{2, 0xa1, 0xb2, 0xc3, 0xd4, 0xaa}, []byte{0, 0, 0xaa, 0xaa, 3, 0, 0, 0}
	return slices.Concat(control, accessPoint, frame[6:12], frame[:6], sequenceAndSNAP, frame[12:])
}
