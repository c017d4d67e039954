package main

import (
	"errors"
	"strconv"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/units"
)

func (c *commandLine) rowFlags(d *capsplit.DatasetOptions) section {
	s, o := newSection("Rows"), &c.options
	s.option("model", "", "NAME", "sequence (default), stats, cic, ustc, yatc, netmamba or etbert", into(&d.Model, nonEmpty))
	s.option("features", "", "LIST", "numbers for each packet: size, direction, gap, length, flags, window; or stats, or cic", into(&d.Features, nonEmpty))
	s.option("first-packets", "", "N", "take the first N packets of each session", into(&o.FirstPackets, positive(units.Count)))
	s.BoolVar(&d.WithPayload, "with-payload", false, "take only the packets that have a payload")
	s.option("first-bytes", "", "SIZE", "join the packets, and take this many bytes", into(&o.FirstBytes, positive(units.Bytes)))
	s.option("snaplen", "", "SIZE", "take at most this many bytes of each packet", into(&o.SnapLength, positive(units.Bytes)))
	s.option("layer", "", "LAYER", "where each packet starts: frame (default), ip, transport or payload", into(&o.Layer, nonEmpty))
	s.option("offset", "", "SIZE", "skip this many bytes after the start of the layer", into(&d.Offset, pointer(units.Bytes)))
	s.option("header-bytes", "", "SIZE", "put this many bytes of IP and transport headers before each payload", into(&d.HeaderBytes, pointer(units.Bytes)))
	s.BoolVar(&d.ZeroAddresses, "zero-addresses", false, "zero the IP addresses but, unlike --mask ip, keep the checksums")
	s.option("shape", "", "SHAPE", "the shape of a row, such as 28x28", into(&d.Shape, nonEmpty))
	return s
}

func (c *commandLine) sessionFlags(d *capsplit.DatasetOptions) section {
	s, o := newSection("Sessions"), &c.options
	s.option("group", "s", "GROUP", "a row for each session (default), or flow for each direction", into(&o.Group, nonEmpty))
	s.BoolVar(&o.All, "all", false, "also make rows of ICMP and other IP")
	s.optional("reuse", "BOOL", "true", "start a new session when a TCP handshake reuses the ports (default true)", func(text string) error {
		reuses, err := strconv.ParseBool(text)
		if err != nil {
			return errors.New("write true or false")
		}
		d.NoReuse = !reuses
		return nil
	})
	s.AddFlagSet(c.borrow("", "idle", "active", "min-packets", "min-bytes", "mask").FlagSet)
	return s
}
