package dissect

// Windows' pktmon writes every frame under the link type of Ethernet, also the 802.11
// frames of a wireless card. It sees those after they were decrypted, and among
// real Ethernet frames, so each frame is judged by its own bytes.

// startsLikeWifiData reports whether the first byte is that of an 802.11 data frame with a body.
func startsLikeWifiData(b []byte) bool { return len(b) > 0 && wifiControl(b[0])&^wifiQoS == wifiData }

// isMislabelledWifi reports whether a frame that is said to be Ethernet is 802.11. Ethernet
// addresses can start like an 802.11 header, so the frame must hold a packet when it is
// read as 802.11, and none when it is read as Ethernet.
func isMislabelledWifi(b []byte) bool {
	if !startsLikeWifiData(b) || len(b) < wifiAddress4 {
		return false
	}
	header := wifiFrame{wifiControl(le16(b)), b}
	return startsSNAP(part(b, header.headerSize(), 3)) && holdsPacket(wifi, b) && !holdsPacket(ethernet, b)
}

// holdsPacket reports whether link headers, beginning with one of kind first, lead to
// what starts like IP, ARP or EAPOL.
func holdsPacket(first kind, frame []byte) bool {
	const typeEAPOL = 0x888e
	w := walker{frame: frame, end: len(frame), next: first, maxDepth: maxHeaders, decrypted: true}
	for w.next != none && w.next < arp {
		w.step()
	}
	switch b := w.rest(); w.next {
	case ipv4:
		return len(b) > 0 && b[0]>>4 == 4
	case ipv6:
		return len(b) > 0 && b[0]>>4 == 6
	case arp:
		return len(b) >= 4 && be16(b[2:]) == typeIPv4
	}
	return w.etherType == typeEAPOL
}
