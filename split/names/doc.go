// Package names finds the host names in payloads, and masks them. It reads the
// server names in TLS, DTLS and QUIC client hellos, the hosts of HTTP/1 and clear
// HTTP/2 requests, and the questions of DNS, mDNS and LLMNR messages. It also computes
// JA4, and tells each session's [App] with the help of package signature.
//
// There are three ways in:
//
//   - [Attach] adds an analyser to the session tracker, which gives each session its [Names].
//   - A [Parser] reads payloads without a tracker. Its caller keeps a small [Stream]
//     for each TCP direction, or a [Datagrams] for each UDP direction.
//   - [StreamMask] and [ZeroInDatagram] overwrite names in place.
//
// Finding and masking share each protocol's framing, but not its policy. A Parser
// reports only what it is sure of, and may buffer a message until its end arrives.
// A mask must finish with each packet as it passes, and zeroes whatever may be a name.
//
// A protocol has one file with its format and what the Parser does with it, such as
// dns.go, and one line in Parser.beginMessage or Parser.recogniseDatagram. Its mask
// is beside it, such as dns_mask.go, with a line in streamScanner or ZeroInDatagram.
//
// Every function accepts any bytes. A Parser or a StreamMask is for one goroutine.
// The API is not promised to stay the same between releases.
package names
