package dissect

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// A CommunityID is the digest by which Zeek, Suricata and Wireshark know a
// session: version 1, with the default seed of 0.
type CommunityID [sha1.Size]byte

const communityIDVersion = "1:"

// CommunityID returns the identifier of the flow's session. A flow without an
// IP header has none, and gets the zero value.
func (f *Flow) CommunityID() CommunityID {
	size := len(f.Src)
	switch f.Version {
	case 0:
		return CommunityID{}
	case 4:
		size = 4
	}
	session := f.Session()
	const seedSize = 2
	tuple := make([]byte, seedSize, 40)
	tuple = append(tuple, session.Src[:size]...)
	tuple = append(tuple, session.Dst[:size]...)
	tuple = append(tuple, session.Protocol, 0)
	if session.Ports != NoPorts {
		tuple = binary.BigEndian.AppendUint16(tuple, session.SrcPort)
		tuple = binary.BigEndian.AppendUint16(tuple, session.DstPort)
	}
	return sha1.Sum(tuple)
}

// Append appends the identifier as other tools print it, or nothing for the
// zero value.
func (id CommunityID) Append(dst []byte) []byte {
	if id == (CommunityID{}) {
		return dst
	}
	return base64.StdEncoding.AppendEncode(append(dst, communityIDVersion...), id[:])
}

// String returns what Append appends.
func (id CommunityID) String() string { return string(id.Append(nil)) }

// ParseCommunityID reads an identifier in base64 or in hexadecimal. It also
// takes the escaped slashes of a JSON log.
func ParseCommunityID(text string) (CommunityID, error) {
	encoded, versioned := strings.CutPrefix(strings.ReplaceAll(text, `\/`, "/"), communityIDVersion)
	digest, err := hex.DecodeString(encoded)
	if err != nil {
		digest, err = base64.RawStdEncoding.DecodeString(strings.TrimSuffix(encoded, "="))
	}
	if !versioned || err != nil || len(digest) != sha1.Size {
		return CommunityID{}, fmt.Errorf("%q is not a version 1 Community ID, which looks like 1:LQU9qZlK+B5F3KDmev6m5PMibrg=", text)
	}
	return CommunityID(digest), nil
}
