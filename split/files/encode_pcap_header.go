package files

import (
	"fmt"
	"os"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/backend"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// This file decides what happens when a packet meets a classic file whose header
// is not that of the packet's own capture.

// accommodate reports whether a file can take a packet. It raises the snap length in the
// file's header if that is needed and possible.
func (e *pcapEncoder) accommodate(file *pool.File, packet *pcapio.Packet) (bool, error) {
	format := e.formats[file.State].ClassicFormat
	if !format.Holds(packet.Interface) {
		return false, nil
	}
	wider, needed := format.WidenSnapLength(len(packet.Frame()))
	if !needed || !e.store.Editable() {
		return !needed, nil
	}
	e.setFormat(file, wider)
	return true, e.store.ReplaceHeader(file, file.Header)
}

func (e *pcapEncoder) setFormat(file *pool.File, format pcapio.ClassicFormat) {
	file.State = e.register(format)
	file.Header = e.formats[file.State].header
}

// noteInterface remembers one interface of each kind that is declared ahead of
// the first packet of a file that the user named.
func (e *pcapEncoder) noteInterface(iface *pcapio.Interface) {
	if e.declared == nil {
		e.declared = map[pcapio.ClassicFormat]*pcapio.Interface{}
	}
	e.declared[pcapio.ClassicFormatOf(iface)] = iface
}

// chooseResolution starts the user's file in nanoseconds if a declared interface needs them.
func (e *pcapEncoder) chooseResolution(file *pool.File) {
	format := e.formats[file.State].ClassicFormat
	finer, ok := format.InNanoseconds()
	for _, iface := range e.declared {
		if ok && !format.Holds(iface) && finer.Holds(iface) {
			e.setFormat(file, finer)
		}
	}
}

// convertToNanoseconds rewrites the user's file for a packet that it cannot hold, since that
// file cannot be continued in another. It fails if that would not help or is not possible.
func (e *pcapEncoder) convertToNanoseconds(file *pool.File, packet *pcapio.Packet) error {
	const asPcapng = "use -y pcapng, or a name that ends in .pcapng"
	format := e.formats[file.State].ClassicFormat
	finer, _ := format.InNanoseconds()
	single, _ := e.store.(*backend.Single)
	switch {
	case format.Holds(packet.Interface):
		return fmt.Errorf("%s: a packet of %d bytes is longer than the snap length in the file's header, "+
			"which cannot be changed in a pipe or a compressed file; %s", e.path, len(packet.Frame()), asPcapng)
	case !finer.Holds(packet.Interface):
		return fmt.Errorf("%s: a classic pcap holds one link type and one time resolution, and a packet of link type %d does not fit this one; %s",
			e.path, packet.Interface.LinkType, asPcapng)
	case e.appending || single == nil || !single.Editable(): // an earlier run's packets are not put at risk
		return fmt.Errorf("%s: a classic pcap holds one link type and one time resolution, and a packet whose time is finer than microseconds "+
			"does not fit this one; %s", e.path, asPcapng)
	}
	if err := e.pool.Flush(); err != nil {
		return err
	}
	if err := single.Edit(func(out *os.File) error { return pcapio.ConvertToNanoseconds(out, format) }); err != nil {
		return err
	}
	e.register(finer)
	return single.ReplaceHeader(nil, finer.Header())
}
