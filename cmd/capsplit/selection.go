package main

import (
	"github.com/capsplit/capsplit/cmd/capsplit/internal/console"
	"github.com/capsplit/capsplit/internal/filter"
)

// selectionFlags are the options that choose packets, for any command that takes them.
func selectionFlags(selection *filter.Selection) section {
	s := newSection("Selecting (repeats of one option are OR, different options are AND)")
	s.option("ip", "", "ADDR", "an address or network at either end, such as 10.0.0.0/8", selection.AddNetworks)
	s.option("port", "", "N", "a port or range at either end, such as 53,8000-8100", selection.AddPorts)
	s.option("proto", "", "NAME", "a protocol, by name or number", selection.AddProtocols)
	s.option("since", "", "TIME", "from this time on: RFC 3339, '2024-05-01 12:00' or epoch seconds", selection.SetSince)
	s.option("until", "", "TIME", "before this time", selection.SetUntil)
	s.option("community-id", "", "ID", "a session, by its Community ID", selection.AddCommunityIDs)
	s.option("id", "", "N", "a session, by its number in 'capsplit list'", selection.AddIDs)
	s.option("packet", "", "N[-M]", "packets, by Wireshark's frame number", selection.AddPackets)
	s.option("filter", "f", "EXPR", "a tcpdump filter, such as 'tcp port 443 and not net 10.0.0.0/8'", func(text string) error {
		if err := selection.SetExpression(text); err != nil {
			return console.Pointing{Err: err}
		}
		return nil
	})
	s.alias("filter-ip", "ip")
	s.alias("filter-port", "port")
	s.alias("filter-proto", "proto")
	return s
}
