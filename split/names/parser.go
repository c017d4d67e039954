package names

// Ports are a session's two ports, in either order.
type Ports [2]uint16

func (ports Ports) has(port uint16) bool { return ports[0] == port || ports[1] == port }

// A Finding is something that a Parser has learnt about a session. It is valid only
// during the call that reports it. The same thing may be reported many times.
type Finding struct {
	App App
	// Name is in the form of AppendName. It is empty if only the protocol was
	// recognised, or if Hello is set.
	Name []byte
	// Hello is reported after its names, each time that more of it has arrived.
	Hello *Hello
}

// A Parser finds the names in any number of sessions. It reads a message in place
// if that lies in one packet, and otherwise buffers its parts within a budget.
type Parser struct {
	found   func(*Finding)
	finding Finding
	hello   Hello
	buffers buffers

	// These are scratch space.
	name, message, frames []byte
}

// NewParser returns a Parser that reports to found, and buffers at most about
// budget bytes of unfinished messages.
func NewParser(budget int, found func(*Finding)) *Parser {
	return &Parser{found: found, buffers: buffers{budget: min(budget, maxBudget)}}
}

func (p *Parser) report(finding Finding) {
	p.finding = finding
	p.found(&p.finding)
}

func (p *Parser) reportApp(app App) { p.report(Finding{App: app}) }

func (p *Parser) reportName(app App, raw []byte) {
	p.name = AppendName(p.name[:0], raw)
	p.report(Finding{App: app, Name: p.name})
}
