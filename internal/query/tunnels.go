package query

import (
	"context"
	"errors"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/session"
)

// Innermost returns the depth at which conditions are tested.
func (s *Source) Innermost() dissect.Tunnel {
	if s.Shallow {
		return s.Options.Tunnel
	}
	return s.Options.Tunnel.Innermost()
}

// testsCarriers reports whether tunnels are sessions too, for a condition. They have
// flows but no payload of their own.
func (s *Source) testsCarriers(needs Needs) bool {
	return needs.Flow && s.Innermost().Depth() == dissect.TunnelInner
}

// scanInside reads the selected packets. It returns a Reading of the innermost sessions,
// and then one of the tunnels around them if the needs call for it. Prepare may attach analysers to each.
func (s *Source) scanInside(ctx context.Context, selection filter.Selection, needs Needs, prepare func(*Reading)) ([]*Reading, error) {
	sessions := session.New(session.Options{Threads: s.Threads})
	readings := []*Reading{{Analysis: session.NewAnalysis(sessions), Tunnel: s.Innermost()}}
	steps := []split.Step{sessions, readings[0].Analysis}
	if s.testsCarriers(needs) {
		carriers := &Reading{Analysis: session.NewAnalysis(session.New(session.Options{Threads: 1, Keyless: true})), Tunnel: s.Innermost()}
		readings, steps = append(readings, carriers), append(steps, &carrierStep{Reading: carriers})
	}
	for _, reading := range readings {
		prepare(reading)
	}
	return readings, s.Read(ctx, split.Options{Selection: selection, Innermost: !s.Shallow, Steps: steps})
}

// sessionsInside returns the sessions of a scanInside.
func (s *Source) sessionsInside(ctx context.Context, selection filter.Selection, needs Needs) (*filter.SessionSet, error) {
	readings, err := s.scanInside(ctx, selection, needs, func(*Reading) {})
	set := new(filter.SessionSet)
	for _, reading := range readings {
		addSessions(set, reading.Analysis.Tracker())
	}
	return set, err
}

// A carrierStep shows a Reading each packet once for every tunnel that it lies in.
type carrierStep struct {
	*Reading
	carried session.Batch
	flows   []dissect.Flow
}

func (c *carrierStep) Apply(batch *session.Batch) {
	c.carried.Packets, c.carried.Layers = c.carried.Packets[:0], c.carried.Layers[:0]
	for _, i := range batch.Selected {
		packet := &batch.Packets[i]
		c.flows = dissect.Carriers(c.flows[:0], packet.Interface.LinkType, packet.Frame(), c.Tunnel, &batch.Layers[i])
		for _, flow := range c.flows {
			c.carried.Packets = append(c.carried.Packets, *packet)
			c.carried.Layers = append(c.carried.Layers, dissect.Layers{Flow: flow})
		}
	}
	if len(c.carried.Packets) > 0 {
		c.Analysis.Tracker().Apply(&c.carried)
		c.Analysis.Apply(&c.carried)
	}
}

func (c *carrierStep) Finish() error { return c.Analysis.Finish() }

// ErrTunnelled ends a reading with an InlineTest at a tunnel. Its sessions are then not
// those that the condition is about, so the caller must begin again and use Resolve.
var ErrTunnelled = errors.New("the input has tunnels")

// A tunnelWatch is the analyser that gives ErrTunnelled.
type tunnelWatch struct {
	tunnel dissect.Tunnel
	// hidden is for tunnels that the reading does not enter, and carriers for those that it does.
	hidden, carriers bool
}

func (s *Source) newTunnelWatch(needs Needs) tunnelWatch {
	return tunnelWatch{s.Options.Tunnel, s.Options.Tunnel != s.Innermost(), s.testsCarriers(needs)}
}

func (w tunnelWatch) Analyse(batch *session.Batch, marks []session.Mark) error {
	for i := range marks {
		packet := marks[i].Packet
		layers := &batch.Layers[packet]
		if w.carriers && layers.IP != layers.OuterIP ||
			w.hidden && layers.Flow.Protocol != dissect.TCP && layers.MayCarryTunnel(batch.Packets[packet].Frame(), w.tunnel) {
			return ErrTunnelled
		}
	}
	return nil
}
