package match

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// isJSON tells the start of an object or an array from an address such as [::1].
func isJSON(line string) bool {
	rest := strings.TrimLeft(line[1:], " ")
	return line[0] == '{' || line[0] == '[' && (rest == "" || strings.IndexByte(`{"]`, rest[0]) >= 0)
}

// readJSON reads an event or an array, which may take several lines, as jq prints them.
func (r *listReader) readJSON(line string) error {
	decoder := json.NewDecoder(r.lines)
	read := r.readObject
	if line[0] == '[' {
		read = r.readArray
	}
	if err := read(decoder); err != nil {
		return err
	}
	var next [1]byte
	_, _ = io.MultiReader(decoder.Buffered(), bytes.NewReader(r.lines.unread)).Read(next[:]) // the line feed at least is left
	if next[0] != '\n' {
		return wrongJSON(errors.New("its line goes on after it; write one event on each"))
	}
	return nil
}

// readArray reads an array of events and indicators, one item at a time.
func (r *listReader) readArray(decoder *json.Decoder) error {
	_, _ = decoder.Token() // isJSON has seen the bracket
	for decoder.More() {
		r.set.reading.Item++
		var item json.RawMessage
		if err := decoder.Decode(&item); err != nil {
			return wrongJSON(err)
		}
		if err := r.readItem(item); err != nil {
			return fmt.Errorf("item %d: %w", r.set.reading.Item, err)
		}
	}
	if _, err := decoder.Token(); err != nil {
		return wrongJSON(err)
	}
	return nil
}

func (r *listReader) readItem(item json.RawMessage) error {
	var indicator string
	if item[0] == '"' && json.Unmarshal(item, &indicator) == nil {
		return r.set.add(trim(indicator))
	}
	return r.readObject(json.NewDecoder(bytes.NewReader(item)))
}

func (r *listReader) readObject(decoder *json.Decoder) error {
	var e jsonEvent
	if err := decoder.Decode(&e); err != nil {
		return wrongJSON(err)
	}
	if e.EventType != "" || e.Time != "" {
		return r.addSensorEvent(e.fields())
	}
	return r.set.addEvent(e.fields())
}

func wrongJSON(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is wrong: the file ends inside it")
	}
	return fmt.Errorf("the JSON is wrong: %w", cause)
}

// A scalar is a JSON string or number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	if string(data) != "null" {
		*s = scalar(data)
	}
	return nil
}

// jsonEvent has the fields of Suricata's eve.json and of Zeek's logs.
type jsonEvent struct {
	CommunityID scalar `json:"community_id"`
	Protocol    scalar `json:"proto"`

	EventType       scalar `json:"event_type"`
	Timestamp       scalar `json:"timestamp"`
	Source          scalar `json:"src_ip"`
	SourcePort      scalar `json:"src_port"`
	Destination     scalar `json:"dest_ip"`
	DestinationPort scalar `json:"dest_port"`
	Flow            struct {
		Start scalar `json:"start"`
	} `json:"flow"`
	Netflow struct {
		Start scalar `json:"start"`
	} `json:"netflow"`

	Time           scalar `json:"ts"`
	Originator     scalar `json:"id.orig_h"`
	OriginatorPort scalar `json:"id.orig_p"`
	Responder      scalar `json:"id.resp_h"`
	ResponderPort  scalar `json:"id.resp_p"`
}

func (j *jsonEvent) fields() *eventFields {
	either := func(values ...scalar) string { return string(cmp.Or(values...)) }
	when := either(j.Timestamp, j.Time)
	if j.EventType == "flow" || j.EventType == "netflow" { // these events are written long after the session's end
		when = either(j.Flow.Start, j.Netflow.Start, j.Timestamp)
	}
	return &eventFields{
		communityID: string(j.CommunityID),
		protocol:    string(j.Protocol),
		time:        when,
		addresses:   [2]string{either(j.Source, j.Originator), either(j.Destination, j.Responder)},
		ports:       [2]string{either(j.SourcePort, j.OriginatorPort), either(j.DestinationPort, j.ResponderPort)},
	}
}
