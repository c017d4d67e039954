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

// fit reports whether a file can take a packet, and changes its header if that helps.
func (c *classic) fit(file *pool.File, packet *pcapio.Packet) (bool, error) {
	format := c.formats[file.State].ClassicFormat
	if !format.Holds(packet.Interface) {
		return false, nil
	}
	wider, needed := format.WidenSnapLength(len(packet.Frame()))
	if !needed || !c.store.Editable() {
		return !needed, nil
	}
	c.setFormat(file, wider)
	return true, c.store.ReplaceHeader(file, file.Header)
}

func (c *classic) setFormat(file *pool.File, format pcapio.ClassicFormat) {
	file.State = c.register(format)
	file.Header = c.formats[file.State].header
}

// noteInterface remembers one interface of each kind that is declared ahead of
// the first packet of a file that the user named.
func (c *classic) noteInterface(iface *pcapio.Interface) {
	if c.declared == nil {
		c.declared = map[pcapio.ClassicFormat]*pcapio.Interface{}
	}
	c.declared[pcapio.ClassicFormatOf(iface)] = iface
}

// foresee starts the user's file in nanoseconds if a declared interface needs them.
func (c *classic) foresee(file *pool.File) {
	format := c.formats[file.State].ClassicFormat
	finer, ok := format.InNanoseconds()
	for _, iface := range c.declared {
		if ok && !format.Holds(iface) && finer.Holds(iface) {
			c.setFormat(file, finer)
		}
	}
}

// refine converts the user's file to nanoseconds for a packet that it does not
// hold, since that file cannot be continued in another. It fails if that is no
// help or not possible.
func (c *classic) refine(file *pool.File, packet *pcapio.Packet) error {
	const asPcapng = "use -y pcapng, or a name that ends in .pcapng"
	format := c.formats[file.State].ClassicFormat
	finer, _ := format.InNanoseconds()
	single, _ := c.store.(*backend.Single)
	switch {
	case format.Holds(packet.Interface):
		return fmt.Errorf("%s: a packet of %d bytes is longer than the snap length in the file's header, "+
			"which cannot be changed in a pipe or a compressed file; %s", c.path, len(packet.Frame()), asPcapng)
	case !finer.Holds(packet.Interface):
		return fmt.Errorf("%s: a classic pcap holds one link type and one time resolution, and a packet of link type %d does not fit this one; %s",
			c.path, packet.Interface.LinkType, asPcapng)
	case c.appending || single == nil || !single.Editable(): // an earlier run's packets are not put at risk
		return fmt.Errorf("%s: a classic pcap holds one link type and one time resolution, and a packet whose time is finer than microseconds "+
			"does not fit this one; %s", c.path, asPcapng)
	}
	if err := c.pool.Flush(); err != nil {
		return err
	}
	if err := single.Edit(func(out *os.File) error { return pcapio.ConvertToNanoseconds(out, format) }); err != nil {
		return err
	}
	c.register(finer)
	return single.ReplaceHeader(nil, finer.Header())
}
