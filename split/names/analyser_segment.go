package names

import "github.com/capsplit/capsplit/internal/tlswire"

// A segmentKind is what the first bytes of a TCP segment suggest, apart from its stream.
type segmentKind uint8

const (
	unknownSegment  segmentKind = iota
	shortSegment                // may begin a request, but is too short to tell
	requestSegment              // begins a client hello, an HTTP request or a DNS message
	responseSegment             // begins a response or encrypted data, after which no name will come
)

// classifySegment is stricter than ReadStream, since it also sees segments from the middle of a stream.
func classifySegment(ports Ports, segment []byte) segmentKind {
	switch {
	case len(segment) == 0:
		return unknownSegment
	case segment[0] == 'H' && isResponse(segment):
		return responseSegment
	case isUpper(segment[0]):
		return classifyHTTP(segment)
	case tlswire.MayBeRecord(segment):
		if kind := classifyTLS(segment); kind != unknownSegment {
			return kind
		}
	}
	if ports.areDNS() && mayBeDNSStream(segment) {
		return classifyDNS(segment)
	}
	return unknownSegment
}

func classifyHTTP(segment []byte) segmentKind {
	size := 1
	for size < min(len(segment), maxMethod) && (isUpper(segment[size]) || segment[size] == '-' || segment[size] == '_') {
		size++
	}
	switch {
	case size == len(segment):
		return shortSegment
	case size >= len("GET") && segment[size] == ' ':
		return requestSegment
	}
	return unknownSegment
}

func classifyTLS(segment []byte) segmentKind {
	switch mayBeHello := tlswire.MayBeClientHello(segment); {
	case mayBeHello && len(segment) <= tlswire.RecordHeader:
		return shortSegment
	case mayBeHello:
		return requestSegment
	case len(segment) >= tlswire.RecordHeader:
		return responseSegment
	}
	return unknownSegment
}

func classifyDNS(segment []byte) segmentKind {
	switch hasHeader := len(segment) >= dnsLengthSize+dnsHeader; {
	case hasHeader && dnsQuestionCount(segment[dnsLengthSize:]) == 1:
		return requestSegment
	case !hasHeader && segment[0] == 0: // the length of a short message
		return shortSegment
	}
	return unknownSegment
}
