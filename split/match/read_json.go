package match

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// isJSON tells the start of an object or an array from an address such as [::1].
func isJSON(line string) bool {
	rest := strings.TrimLeft(line[1:], " \t")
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
		return r.addIndicator(trim(indicator))
	}
	return r.readObject(json.NewDecoder(bytes.NewReader(item)))
}

// An object is a JSON object whose values are decoded only if they are needed.
type object map[string]json.RawMessage

func (r *listReader) readObject(decoder *json.Decoder) error {
	var o object
	if err := decoder.Decode(&o); err != nil {
		return wrongJSON(err)
	}
	var found struct{ Hits []object }
	if o["hits"] == nil || json.Unmarshal(o["hits"], &found) != nil || found.Hits == nil {
		return r.addObject(o)
	}
	for _, hit := range found.Hits { // an answer of Elasticsearch
		r.set.reading.Item++
		if err := r.addObject(hit); err != nil {
			return fmt.Errorf("hit %d: %w", r.set.reading.Item, err)
		}
	}
	return nil
}

func (r *listReader) addObject(o object) error {
	var fields eventFields
	// Elasticsearch wraps an event in one of the last two, or in both.
	for _, part := range [...]object{o, objectOf(o["_source"]), objectOf(o["fields"])} {
		fields.takeObject("", part)
	}
	if fields.text[eventType] != "" || fields.text[ownTime] != "" {
		return r.addSensorEvent(&fields)
	}
	return r.set.addEvent(&fields)
}

func wrongJSON(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, io.ErrUnexpectedEOF) {
		return errors.New("the JSON is wrong: the file ends inside it")
	}
	return fmt.Errorf("the JSON is wrong: %w", cause)
}

// takeObject takes the fields of an object that lies at a path. Nested keys and dotted ones mean the same.
func (f *eventFields) takeObject(path string, o object) {
	for name, value := range o {
		key := path + fieldKey(name)
		if value[0] == '{' && fieldParents[key] {
			f.takeObject(key+".", objectOf(value))
		} else if known := fieldsByKey[key]; known.rank > 0 {
			f.set(known, scalarOf(value))
		}
	}
}

// objectOf returns nil for a value that is no object.
func objectOf(value json.RawMessage) (o object) {
	if len(value) > 0 {
		_ = json.Unmarshal(value, &o)
	}
	return o
}

// scalarOf returns the text of a string or number, also from an array that has only it. Any other value has none.
func scalarOf(value json.RawMessage) (text string) {
	var items []json.RawMessage
	if value[0] == '[' && json.Unmarshal(value, &items) == nil && len(items) == 1 {
		value = items[0]
	}
	switch value[0] {
	case '"':
		_ = json.Unmarshal(value, &text) // the decoder has checked it
	case '{', '[', 'n':
	default:
		text = string(value)
	}
	return text
}
