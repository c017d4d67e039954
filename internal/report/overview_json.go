package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"

	"github.com/capsplit/capsplit/index"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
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
	Timeline      []binJSON       `json:"timeline"`
	NameCount     uint64          `json:"name_count"`
	Selected      bool            `json:"selected"`
	OutOfOrder    uint64          `json:"packets_out_of_order"`
	Strays        uint64          `json:"packets_stray"`
	Duplicates    *uint64         `json:"packets_duplicate"`
	Damage        jsonText        `json:"damage,omitempty"`
	Remarks       []string        `json:"remarks"`
	Rate          *float64        `json:"bits_per_second"`
	Unanswered    uint64          `json:"sessions_unanswered"`
	Tunnelled     tunnelledJSON   `json:"tunnelled"`
}

type tunnelledJSON struct {
	Packets       uint64 `json:"packets"`
	Bytes         uint64 `json:"bytes"`
	HiddenPackets uint64 `json:"hidden_packets"`
	HiddenBytes   uint64 `json:"hidden_bytes"`
}

func newTunnelledJSON(t index.TunnelTraffic) tunnelledJSON {
	return tunnelledJSON{t.All.Packets, t.All.Bytes, t.Hidden.Packets, t.Hidden.Bytes}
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

// WriteJSON writes the overview as one object on one line. It needs Scratch.
func (o *Overview) WriteJSON(out io.Writer) error {
	facts, err := json.Marshal(o.factsJSON())
	if err != nil {
		return err
	}
	// The rankings may not fit in memory, so they are written into the object a row at a time.
	w := &rankingWriter{Writer: bufio.NewWriter(out), quoter: newQuoter()}
	_, _ = w.Write(bytes.TrimSuffix(facts, []byte("}"))) // Flush reports an error
	err = cmp.Or(
		w.write("protocols", o.protocols, w.named("proto")),
		w.write("apps", o.apps, w.named("app")),
		w.write("top_services", o.services, appendServiceJSON),
		w.write("top_talkers", o.talkers, w.named("address")),
		w.write("top_names", o.names, w.named("name")),
	)
	if err != nil {
		return err
	}
	_, _ = w.WriteString("}\n")
	return w.Flush()
}

// factsJSON returns all but the rankings.
func (o *Overview) factsJSON() overviewJSON {
	s := o.Summary
	object := overviewJSON{
		File: jsonText(o.Name), Format: o.format(), Compression: o.Compression, Archive: o.Archive, Indexed: o.Indexed,
		Packets: s.Packets, Bytes: s.Bytes, CapturedBytes: s.CapturedBytes, Sessions: o.sessions, Drops: s.Drops,
		Seconds: o.seconds(), Sections: s.SectionCount, Declared: s.InterfaceCount,
		Interfaces: []interfaceJSON{}, Timeline: []binJSON{},
		NameCount: o.nameCount, Selected: o.Selected,
		Duplicates: o.Duplicates, Damage: jsonText(o.Damage), Remarks: append([]string{}, o.Remarks...),
	}
	timeline, outOfOrder, _ := s.Timeline()
	_, object.Strays = withoutStrays(timeline.Bins)
	object.OutOfOrder = outOfOrder
	tunnelled, _ := s.Tunnelled()
	object.Tunnelled = newTunnelledJSON(tunnelled)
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
	if rate := averageRate(s); rate.seconds > 0 {
		object.Rate = new(8 * rate.bytesPerSecond())
	}
	for _, count := range o.unanswered {
		object.Unanswered += count
	}
	for i, bin := range s.Histogram.Bins {
		object.Timeline = append(object.Timeline, binJSON{jsonTime(s.Histogram.Start(i)), bin.Packets, bin.Bytes})
	}
	return object
}

// A rankingWriter adds rankings to a JSON object that has been begun.
type rankingWriter struct {
	*bufio.Writer
	quoter *quoter
}

// A subjectAppender appends the fields that say what a share is of.
type subjectAppender func(dst []byte, s *share) []byte

func (w *rankingWriter) write(field string, r *ranking, appendSubject subjectAppender) error {
	fmt.Fprintf(w, `,"%s":[`, field)
	separator := ""
	err := r.each(func(s *share) error {
		row := appendSubject(append(append(w.AvailableBuffer(), separator...), '{'), s)
		separator = ","
		_, err := w.Write(fmt.Appendf(row, `,"sessions":%d,"packets":%d,"bytes":%d}`, s.sessions, s.Packets, s.Bytes))
		return err
	})
	return cmp.Or(err, w.WriteByte(']'))
}

func (w *rankingWriter) named(field string) subjectAppender {
	key := `"` + field + `":`
	return func(dst []byte, s *share) []byte { return w.quoter.appendJSON(append(dst, key...), s.name) }
}

func appendServiceJSON(dst []byte, s *share) []byte {
	app := "null"
	if s.app != names.NoApp {
		app = strconv.Quote(s.app.String())
	}
	return fmt.Appendf(dst, `"port":%d,"proto":%q,"app":%s`, s.port, dissect.ProtocolName(s.protocol), app)
}
