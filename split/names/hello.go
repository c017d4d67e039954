package names

import "github.com/capsplit/capsplit/internal/tlswire"

// The types of extension that are read.
const (
	serverNameExtension     = 0
	signaturesExtension     = 13
	alpnExtension           = 16
	versionsExtension       = 43
	authoritiesExtension    = 47
	encryptedHelloExtension = 0xfe0d
)

// A helloField is a field of a client hello's body. They are listed in their order.
type helloField uint8

const (
	beforeHello helloField = iota
	versionField
	randomField
	sessionField
	cookieField // only in DTLS
	ciphersField
	compressionField
	extensionListField // only the length of the list
	extensionField     // repeated to the end
)

// helloLayout gives each field either a fixed size, or the size of a header that
// ends in its length. The header of an extension begins with its type.
var helloLayout = [...]struct{ fixed, header uint8 }{
	versionField:       {fixed: 2},
	randomField:        {fixed: tlswire.RandomSize},
	sessionField:       {header: 1},
	cookieField:        {header: 1},
	ciphersField:       {header: 2},
	compressionField:   {header: 1},
	extensionListField: {header: 2},
	extensionField:     {header: 4},
}

// A helloReader divides the body of a client hello into its fields, however the
// bytes are divided. It buffers nothing, so a mask can use it as well as the Parser.
type helloReader struct {
	header splitNumber
	// size is that of the present field, and left counts its bytes that are to come.
	size, left uint32
	// extension is the type of the present field, if that is an extension.
	extension uint16
	field     helloField
	isDTLS    bool
}

// next returns as much of the present or the next field as c has. It reports false when c is used up.
func (r *helloReader) next(c *cursor) (data []byte, ok bool) {
	if len(c.rest) == 0 || r.left == 0 && !r.readHeader(c) {
		return nil, false
	}
	return c.takeCounted(&r.left), true
}

func (r *helloReader) readHeader(c *cursor) (whole bool) {
	if r.header.have == 0 && r.field < extensionField {
		r.field++
		if r.field == cookieField && !r.isDTLS {
			r.field++
		}
	}
	layout := helloLayout[r.field]
	header, whole := r.header.read(c, layout.header)
	r.extension = uint16(header >> 16)
	r.size = uint32(layout.fixed) + uint32(uint16(header))
	if r.field != extensionListField {
		r.left = r.size
	}
	return whole
}

// mayEnd reports whether a valid hello may end here.
func (r *helloReader) mayEnd() bool {
	return r.field >= compressionField && r.left == 0 && r.header.have == 0
}

// A Hello is as much of a client hello as has arrived.
type Hello struct {
	// Random is the client random, by which a key log identifies the session. It is
	// shorter than 32 bytes if the rest has not arrived.
	Random []byte
	// ECH says that the hello offers an encrypted one, with a random and a name of
	// its own. Browsers also send this as a decoy, which looks the same.
	ECH bool

	app               App
	whole, wellFormed bool
	version           int
	ciphers           []byte
	// extensions lists the types of all extensions. The fields after it are the contents of four.
	extensions                              []uint16
	serverNames, signatures, alpn, versions []byte
}

// parse reads as much of a hello's body as has arrived, of size bytes in all.
func (h *Hello) parse(app App, body []byte, size int) {
	// An unfinished hello is parsed again as each part arrives, so that work is limited.
	const maxUnfinishedExtensions = 128
	*h = Hello{app: app, whole: len(body) >= size, extensions: h.extensions[:0]}
	c := cursor{rest: body[:min(len(body), size)]}
	reader := helloReader{isDTLS: app == DTLS}
	for h.whole || len(h.extensions) < maxUnfinishedExtensions {
		data, ok := reader.next(&c)
		if !ok {
			break
		}
		switch reader.field {
		case versionField:
			h.version = (&cursor{rest: data}).uint16()
		case randomField:
			h.Random = data
		case ciphersField:
			h.ciphers = data
		case extensionListField:
			c.rest = c.takeAtMost(int(reader.size))
		case extensionField:
			h.addExtension(reader.extension, data)
		}
	}
	h.wellFormed = h.whole && reader.mayEnd() && !c.cut
}

func (h *Hello) addExtension(kind uint16, data []byte) {
	h.extensions = append(h.extensions, kind)
	switch kind {
	case serverNameExtension:
		if len(data) > 2 {
			h.serverNames = data[2:]
		}
	case signaturesExtension:
		h.signatures = data
	case alpnExtension:
		h.alpn = data
	case versionsExtension:
		h.versions = data
	case encryptedHelloExtension:
		h.ECH = true
	}
}

// readHandshake reads the start of a client's handshake messages, and reports
// whether there is no more to wait for.
func (p *Parser) readHandshake(app App, messages []byte) (done bool) {
	message, _, ok := tlswire.CutMessage(messages)
	return ok && p.readMessage(app, message)
}

// readMessage is readHandshake for the first message.
func (p *Parser) readMessage(app App, message tlswire.Message) (done bool) {
	if message.Type != tlswire.ClientHello || message.Size > tlswire.MaxHello-tlswire.MessageHeader {
		return true
	}
	p.readHello(app, message.Body, message.Size)
	return p.hello.whole
}

// readHello reports the names in as much of a hello's body as has arrived, and then the hello.
func (p *Parser) readHello(app App, body []byte, size int) {
	p.hello.parse(app, body, size)
	for list := (cursor{rest: p.hello.serverNames}); len(list.rest) > 0; {
		list.take(1) // the type of name, of which there is only one
		if name := list.take(list.uint16()); len(name) > 0 {
			p.reportName(app, withoutPort(name))
		}
	}
	p.report(Finding{App: app, Hello: &p.hello})
}
