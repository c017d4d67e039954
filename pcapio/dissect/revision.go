package dissect

// Revision counts the changes to what Dissect finds at the default depth. An index
// records the revision that wrote it, since its flows may differ from this one's.
//
//  1. The first release.
//  2. PKTAP, ERF, Juniper, IPoIB, switch tags, Arista, MACsec and NSH.
//  3. Cisco's timestamp tag, Frame Relay, and 802.11 under the link type of Ethernet.
const Revision = 3

// MayDiffer reports whether a packet that had this flow under an earlier
// revision, at the default depth, may have another today.
func MayDiffer(revision int, flow *Flow) bool {
	if revision >= Revision {
		return false
	}
	if flow.Version == 0 {
		return true
	}
	switch flow.Protocol {
	case protocolGRE, protocolEtherIP, protocolMPLS, protocolEthernet:
		return true
	}
	return false
}

// ChangedSince reports whether a frame, at the default depth, has a header that
// an earlier revision did not know.
func ChangedSince(revision int, linkType uint16, frame []byte) bool {
	if revision >= Revision {
		return false
	}
	var w walker
	for w.begin(linkType, frame, TunnelDefault); w.next != none; w.step() {
		if w.introducedIn() > revision {
			return true
		}
	}
	return false
}

// introducedIn returns the first revision that knew the next header.
func (w *walker) introducedIn() int {
	switch w.next {
	case frameRelay, frameRelayDirection:
		return 3
	case pktap, erf, juniper, leadingTag, ipoib, edsa, arista, macsec, nsh:
		return 2
	}
	switch {
	case w.decrypted, w.etherType == typeCiscoTime:
		return 3
	case w.switchLink != plainLink, w.etherType == typeBroadcom:
		return 2
	}
	return 1
}
