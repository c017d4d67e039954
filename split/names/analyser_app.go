package names

import (
	"cmp"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names/signature"
	"github.com/capsplit/capsplit/split/session"
)

// A recognition is the search for a session's first protocol. The Parser sees each message
// first, and the signatures see it only if the protocol is still unknown. They see no more
// than the Parser does, so they keep no session attached.
type recognition struct {
	trial signature.Trial
	app   App
	// unknown counts the segments that meant nothing, for each side whose start was seen.
	unknown [2]uint8
}

// maxUnknown allows for a proxy's negotiation. What comes later is the cargo of an unknown protocol.
const maxUnknown = 8

func (r *recognition) isOpen(side int) bool { return r.app == NoApp && r.unknown[side] < maxUnknown }

func newRecogniser() *signature.Recogniser {
	var signatures [len(apps)]*signature.Signature
	for app := range apps {
		signatures[app] = apps[app].signature
	}
	return signature.NewRecogniser(signatures[:])
}

// settle gives a session its protocol, unless it has one.
func (a *analyser) settle(r *recognition, app App) {
	if r.app == NoApp && app != NoApp {
		a.conclude(r)
		r.app = cmp.Or(r.app, app)
	}
}

// conclude ends the search, and lets the signatures judge the bytes that they have put off.
func (a *analyser) conclude(r *recognition) {
	if r.trial != 0 {
		r.app = App(a.recogniser.Conclude(&r.trial))
	}
}

// recogniseStream takes the next bytes of a direction. They are in order if its SYN was seen.
func (a *analyser) recogniseStream(status *status, side int, ports Ports, data []byte) {
	if len(data) == 0 {
		return
	}
	outcome := a.recogniser.ReadStream(&status.trial, signature.Origin{Side: side, Ports: ports}, data)
	a.settle(&status.recognition, App(outcome.Protocol))
	if status.sawSYN[side] && !outcome.Promising {
		status.unknown[side]++
	}
	if !status.isOpen(0) && !status.isOpen(1) {
		a.conclude(&status.recognition)
	}
}

func (a *analyser) recogniseDatagram(batch *session.Batch, mark *session.Mark, status *status, payload []byte) {
	if len(payload) == 0 {
		return
	}
	layers := &batch.Layers[mark.Packet]
	size := max(len(payload), statedSize(batch.Packets[mark.Packet].Frame(), layers))
	outcome := a.recogniser.ReadDatagram(&status.trial, signature.Origin{Side: mark.Side(), Ports: portsOf(layers)}, payload, size)
	a.settle(&status.recognition, App(outcome.Protocol))
}

// statedSize returns the size of the payload that a packet's UDP header states, or 0 if it has none.
func statedSize(frame []byte, layers *dissect.Layers) int {
	const header, lengthAt = 8, 4
	if layers.Payload-layers.Transport != header {
		return 0
	}
	return be16(frame[layers.Transport+lengthAt:]) - header
}
