package names

// A Hint is what a TCP segment suggests by itself.
type Hint uint8

// The hints.
const (
	NoHint Hint = iota
	// MayAsk is for a segment that is too short to tell.
	MayAsk
	// Asks is for the start of a hello, a request or a DNS message.
	Asks
	// Answers is for a response or encrypted data, after which no name will come.
	Answers
)

// Glance looks at the first bytes of a segment. It is stricter than ReadStream,
// since it sees the middle of any text or noise.
func Glance(ports Ports, segment []byte) Hint {
	const dnsStart = dnsLengthSize + dnsHeader
	switch {
	case len(segment) == 0:
	case segment[0] == 'H' && isResponse(segment):
		return Answers
	case isCapital(segment[0]):
		return glanceAtRequest(segment)
	case mayBeHello(segment):
		if len(segment) <= tlsRecordHeader {
			return MayAsk
		}
		return Asks
	case len(segment) >= tlsRecordHeader && mayBeRecord(segment):
		return Answers
	case !ports.areDNS() || !mayBeDNSStream(segment):
	case len(segment) >= dnsStart && be16(segment[dnsLengthSize+4:]) == 1: // one question
		return Asks
	case len(segment) < dnsStart && segment[0] == 0: // a short message's length
		return MayAsk
	}
	return NoHint
}

func isCapital(c byte) bool { return 'A' <= c && c <= 'Z' }

func glanceAtRequest(segment []byte) Hint {
	size := 1
	for size < min(len(segment), maxMethod) && (isCapital(segment[size]) || segment[size] == '-' || segment[size] == '_') {
		size++
	}
	switch {
	case size == len(segment):
		return MayAsk
	case size >= len("GET") && segment[size] == ' ':
		return Asks
	}
	return NoHint
}
