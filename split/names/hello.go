package names

// A client hello. Frozen: it is TLS's. The numbers are the sizes of length fields.
//
//	1 | length (3) | body
//	body: version | random | session (1) | DTLS cookie (1) | ciphers (2) | compression (1) | extensions (2)
const (
	clientHello     = 1
	handshakeHeader = 4
	randomSize      = 32
	// minHello has a version, a random, and three empty lists.
	minHello = 2 + randomSize + 4
	// maxHello is far above any real hello, which is under 4 KiB.
	maxHello = 64 << 10

	serverNameExtension     = 0
	signaturesExtension     = 13
	alpnExtension           = 16
	versionsExtension       = 43
	encryptedHelloExtension = 0xfe0d
)

// A Hello is as much of a client hello as has arrived.
type Hello struct {
	// Random is the client random, by which a key log knows the session. It is
	// shorter than 32 bytes if the rest has not arrived.
	Random []byte
	// ECH says that the hello offers an encrypted one, with a random and a name of
	// its own. Browsers also send this as a decoy, which looks the same.
	ECH bool
	// Whole says that all of the hello has arrived.
	Whole bool

	app                              App
	wellFormed                       bool
	version                          int
	ciphers, extensions, serverNames []byte
}

func (h *Hello) parse(app App, body []byte, size int) {
	// An unfinished hello is parsed again as each part arrives, so that must be quick.
	const maxUnfinishedExtensions = 128
	f := fields{rest: body[:min(len(body), size)]}
	*h = Hello{app: app, Whole: len(body) >= size, version: f.uint16(), Random: f.takeAtMost(randomSize)}
	f.take(f.uint8())
	if app == DTLS {
		f.take(f.uint8())
	}
	h.ciphers = f.take(f.uint16())
	f.take(f.uint8())
	if len(f.rest) > 0 {
		h.extensions = f.takeAtMost(f.uint16())
	}
	list := fields{rest: h.extensions}
	for count := 0; len(list.rest) > 0 && (h.Whole || count < maxUnfinishedExtensions); count++ {
		switch kind, data := list.uint16(), list.takeAtMost(list.uint16()); {
		case kind == serverNameExtension && len(data) > 2:
			h.serverNames = data[2:]
		case kind == encryptedHelloExtension:
			h.ECH = true
		}
	}
	h.wellFormed = h.Whole && !f.cut && !list.cut
}

// readHandshake takes the beginning of a client's handshake messages, and
// reports whether there is no more to wait for.
func (p *Parser) readHandshake(app App, messages []byte) (done bool) {
	if len(messages) < handshakeHeader {
		return false
	}
	size := be24(messages[1:])
	if messages[0] != clientHello || size > maxHello-handshakeHeader {
		return true
	}
	p.reportHello(app, messages[handshakeHeader:], size)
	return p.hello.Whole
}
