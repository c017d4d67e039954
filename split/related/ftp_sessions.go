package related

import (
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/names"
)

// FTPSessions has the sessions of FTP, whose data connections no signature can recognise.
type FTPSessions struct {
	// Control has those that announce a port, and Data those that they have announced.
	Control, Data filter.SessionSet
}

// App returns a session's protocol, given the one that its content suggests. A file may
// look like any protocol, but TLS around it is the connection's own.
func (s *FTPSessions) App(flow dissect.Flow, byContent names.App) names.App {
	switch {
	case byContent != names.TLS && s.Data.Has(&flow):
		return names.FTPData
	case byContent == names.NoApp && s.Control.Has(&flow):
		return names.FTP
	}
	return byContent
}

// Map returns the sessions with their flows changed, as by pseudonyms.
func (s *FTPSessions) Map(change func(*dissect.Flow)) *FTPSessions {
	changed := new(FTPSessions)
	for from, to := range map[*filter.SessionSet]*filter.SessionSet{&s.Control: &changed.Control, &s.Data: &changed.Data} {
		for _, flow := range from.Flows() {
			change(&flow)
			to.Add(&flow)
		}
	}
	return changed
}

// FTPSessions returns those that the Finder has seen.
func (f *Finder) FTPSessions() *FTPSessions {
	found := new(FTPSessions)
	for _, c := range f.allConnections() {
		if c.kind == ftpData {
			found.Data.Add(new(f.sessions.Flow(c.session)))
		} else if c.announces == ftpData {
			found.Control.Add(new(f.sessions.Flow(c.session)))
		}
	}
	return found
}

// AnnouncedPorts returns each port at which a connection has been expected.
func (f *Finder) AnnouncedPorts() (ports []filter.PortRange) {
	for port, isAnnounced := range f.announcements.ports {
		if isAnnounced {
			ports = append(ports, filter.PortRange{First: uint16(port), Last: uint16(port)})
		}
	}
	return ports
}
