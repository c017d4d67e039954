package filter

import "github.com/capsplit/capsplit/split/filter/expr"

// An Expression is a filter in tcpdump's language, made by SetExpression. It
// does not change.
type Expression struct {
	root    *expr.Node
	program expr.Program
}

// SetExpression keeps the packets that a filter in tcpdump's language selects.
// If there is one already, either may hold. An error may have several lines, which
// point at the mistake, and is safe to print on a terminal.
func (s *Selection) SetExpression(text string) error {
	root, err := expr.Parse(text)
	if err != nil {
		return err
	}
	if earlier := s.Expression; earlier != nil {
		root = expr.Either(earlier.root, root)
	}
	s.Expression = &Expression{root, root.Compile()}
	return nil
}

// Need returns what an index can use to rule packets out. At the default depth
// of tunnels, each packet that the expression keeps either meets the Need or has
// a flow without ports, as ARP and packets that are cut short do.
func (e *Expression) Need() Need { return e.root.Need() }

// A Need is a tree of conditions. Its field Kind says which one of Parts,
// Network, Ports and Protocol applies.
type Need = expr.Need

// The kinds of Need.
const (
	Anything   = expr.Anything   // every packet
	AllOf      = expr.AllOf      // each of Parts
	AnyOf      = expr.AnyOf      // at least one of Parts
	InNetwork  = expr.InNetwork  // Network, as in Selection.Networks
	InPorts    = expr.InPorts    // Ports, as in Selection.Ports
	IsProtocol = expr.IsProtocol // Protocol, as in Selection.Protocols: TCP, UDP, SCTP, ICMP or ICMPv6
)
