// Package related finds the sessions that belong together: FTP's data connections with
// their control connection, TFTP's transfers with their request, media with its SIP or
// RTSP, ICMP errors with what they quote, and a client's connections with its DNS lookups.
// Its API is not promised to last.
//
// A [Finder] sees packets in capture order. It divides each session into connections, since
// ports are used again, and links a child connection to the parent that announced it:
//
//	payload ─▶ protocol ─▶ announcement of an endpoint ─▶ a later packet there ─▶ link
//
// A child and its parent lie in different shards of the tracker, so a Finder numbers
// sessions itself, on one goroutine.
//
// Announcements expire by the times of packets, and a protocol is recognised by the very
// message that announces. So the links of a connection follow from the sessions in its
// [Scope] alone, and an index may leave out all others.
//
// # Adding a protocol
//
// Write one file like tftp.go or ftp.go, and add a line to allProtocols in protocol.go.
package related
