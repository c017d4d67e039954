package report

import (
	"encoding/json"
	"io"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// Scripts read the JSON names below, so they must not change.

type overviewJSON struct {
	File          jsonText        `json:"file"`
	FileBytes     *int64          `json:"file_bytes"`
	Format        string          `json:"format"`
	Compression   string          `json:"compression,omitempty"`
	Archive       bool            `json:"archive"`
	Indexed       bool            `json:"indexed"`
	Packets       uint64          `json:"packets"`
	Bytes         uint64          `json:"bytes"`
	CapturedBytes uint64          `json:"captured_bytes"`
	Sessions      uint64          `json:"sessions"`
	Drops         uint64          `json:"drops"`
	First         *jsonTime       `json:"first"`
	Last          *jsonTime       `json:"last"`
	Seconds       float64         `json:"duration_seconds"`
	Sections      uint64          `json:"sections"`
	Declared      uint64          `json:"interface_count"`
	Interfaces    []interfaceJSON `json:"interfaces"`
	Protocols     []shareJSON     `json:"protocols"`
	Talkers       []shareJSON     `json:"top_talkers"`
	Timeline      []binJSON       `json:"timeline"`
	Services      []serviceJSON   `json:"top_services"`
	Names         []shareJSON     `json:"top_names"`
	NameCount     uint64          `json:"name_count"`
	Selected      bool            `json:"selected"`
	OutOfOrder    uint64          `json:"packets_out_of_order"`
	Strays        uint64          `json:"packets_stray"`
	Duplicates    *uint64         `json:"packets_duplicate"`
	Damage        jsonText        `json:"damage,omitempty"`
	Remarks       []string        `json:"remarks"`
}

type interfaceJSON struct {
	Index      uint32   `json:"index"`
	Name       jsonText `json:"name"`
	LinkType   uint16   `json:"link_type"`
	LinkName   string   `json:"link_name"`
	SnapLength uint32   `json:"snap_length"`
	Packets    uint64   `json:"packets"`
	Drops      uint64   `json:"drops"`
}

type shareJSON struct {
	Protocol string   `json:"proto,omitempty"`
	Address  string   `json:"address,omitempty"`
	Name     jsonText `json:"name,omitempty"`
	Sessions uint64   `json:"sessions"`
	Packets  uint64   `json:"packets"`
	Bytes    uint64   `json:"bytes"`
}

type serviceJSON struct {
	Port uint16 `json:"port"`
	shareJSON
}

type binJSON struct {
	Start   jsonTime `json:"start"`
	Packets uint64   `json:"packets"`
	Bytes   uint64   `json:"bytes"`
}

// A jsonText is a string that is safe to show in a terminal.
type jsonText string

func (t jsonText) MarshalJSON() ([]byte, error) { return newQuoter().appendJSON(nil, string(t)), nil }

type jsonTime pcapio.Time

func (t jsonTime) MarshalText() ([]byte, error) { return appendTime(nil, pcapio.Time(t)), nil }

// WriteJSON writes the overview as one object on one line.
func (o *Overview) WriteJSON(out io.Writer) error {
	s := o.Summary
	object := overviewJSON{
		File: jsonText(o.Name), Format: o.format(), Compression: o.Compression, Archive: o.Archive, Indexed: o.Indexed,
		Packets: s.Packets, Bytes: s.Bytes, CapturedBytes: s.CapturedBytes, Sessions: o.sessions, Drops: s.Drops,
		Seconds: o.seconds(), Sections: s.SectionCount, Declared: s.InterfaceCount,
		Interfaces: []interfaceJSON{}, Protocols: []shareJSON{}, Talkers: []shareJSON{}, Timeline: []binJSON{},
		Services: []serviceJSON{}, Names: []shareJSON{}, NameCount: o.nameCount, Selected: o.Selected,
		Duplicates: o.Duplicates, Damage: jsonText(o.Damage), Remarks: append([]string{}, o.Remarks...),
	}
	timeline, outOfOrder, _ := s.Timeline()
	_, object.Strays = withoutStrays(timeline.Bins)
	object.OutOfOrder = outOfOrder
	if o.Size >= 0 {
		object.FileBytes = &o.Size
	}
	if s.Packets > 0 {
		object.First, object.Last = (*jsonTime)(&s.First), (*jsonTime)(&s.Last)
	}
	for _, i := range s.Interfaces {
		object.Interfaces = append(object.Interfaces,
			interfaceJSON{i.Index, jsonText(i.Name()), i.LinkType, linkName(i.LinkType), i.SnapLength, i.Packets, i.Drops})
	}
	for _, p := range o.protocols {
		object.Protocols = append(object.Protocols, shareJSON{Protocol: p.name, Sessions: p.sessions, Packets: p.Packets, Bytes: p.Bytes})
	}
	for _, t := range o.talkers {
		object.Talkers = append(object.Talkers, shareJSON{Address: t.name, Sessions: t.sessions, Packets: t.Packets, Bytes: t.Bytes})
	}
	for _, v := range o.services {
		object.Services = append(object.Services,
			serviceJSON{v.port, shareJSON{Protocol: dissect.ProtocolName(v.protocol), Sessions: v.sessions, Packets: v.Packets, Bytes: v.Bytes}})
	}
	for _, n := range o.names {
		object.Names = append(object.Names, shareJSON{Name: jsonText(n.name), Sessions: n.sessions, Packets: n.Packets, Bytes: n.Bytes})
	}
	for i, bin := range s.Histogram.Bins {
		object.Timeline = append(object.Timeline, binJSON{jsonTime(s.Histogram.Start(i)), bin.Packets, bin.Bytes})
	}
	return json.NewEncoder(out).Encode(object)
}
