// Package names reads what a session says it is for: the server names in TLS,
// DTLS and QUIC client hellos, the hosts of HTTP/1 requests, and the questions
// of DNS, mDNS and LLMNR messages. It also computes JA4.
//
// The caller keeps a small Stream for each TCP direction, or a Datagrams for
// each UDP direction, and passes it to a Parser with the next bytes. A message
// that lies in one piece is read in place. The parts of one that does not are
// held by the Parser, within a budget.
//
// Every function takes any bytes. A Parser is for one goroutine.
package names

// An App is an application protocol that carries names.
type App uint8

// The protocols. Frozen: indexes store these numbers.
const (
	NoApp App = iota
	TLS
	DTLS
	QUIC
	HTTP
	DNS
)

// String returns the protocol's name in lower case, and "" for NoApp.
func (a App) String() string {
	if a > DNS {
		return ""
	}
	return [...]string{"", "tls", "dtls", "quic", "http", "dns"}[a]
}

// A Finding is something learnt about a session. It is valid only during the
// call that reports it. The same thing may be reported many times.
type Finding struct {
	App App
	// Name is as AppendName makes it. It is empty if only the protocol was
	// recognised, or if Hello is set.
	Name []byte
	// Hello is reported after its names, each time more of it has arrived.
	Hello *Hello
}

// A Parser reads any number of sessions.
type Parser struct {
	found   func(*Finding)
	finding Finding
	hello   Hello
	holds   holds

	// Scratch space.
	name, message, frames []byte
}

// NewParser returns a Parser that reports to found, and holds at most about
// budget bytes of unfinished messages.
func NewParser(budget int, found func(*Finding)) *Parser {
	return &Parser{found: found, holds: holds{budget: min(budget, maxBudget)}}
}

// Lost counts the unfinished messages that were dropped to keep the budget, and
// whose direction then went on. The others could not have been finished anyway.
func (p *Parser) Lost() uint64 { return p.holds.lost }

func (p *Parser) reportApp(app App) {
	p.finding = Finding{App: app}
	p.found(&p.finding)
}

func (p *Parser) reportName(app App, raw []byte) {
	p.name = AppendName(p.name[:0], raw)
	p.finding = Finding{App: app, Name: p.name}
	p.found(&p.finding)
}

// reportHello takes as much of a client hello's body as has arrived, of size bytes in all.
func (p *Parser) reportHello(app App, body []byte, size int) {
	p.hello.parse(app, body, size)
	for list := (fields{rest: p.hello.serverNames}); len(list.rest) > 0; {
		list.take(1) // the type, of which there has only ever been one
		if name := list.take(list.uint16()); len(name) > 0 {
			p.reportName(app, withoutPort(name))
		}
	}
	p.finding = Finding{App: app, Hello: &p.hello}
	p.found(&p.finding)
}
