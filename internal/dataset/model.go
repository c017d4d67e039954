package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/units"
)

// RowOptions are the general options that say what a row holds. Text is spelled as on the command line.
type RowOptions struct {
	// Features is a comma list of numbers for each packet, or "stats". Without it, a row holds bytes.
	Features                             string
	FirstPackets, FirstBytes, SnapLength uint64
	Layer                                string
	Offset, HeaderBytes                  *uint64
	WithPayload, ZeroAddresses           bool
	Shape                                string
}

const (
	statsFeature   = "stats"
	defaultPackets = 30
)

// models are short forms of RowOptions.
func models() (names []string, meanings []RowOptions) {
	return []string{"sequence", "stats", "ustc", "yatc", "netmamba", "etbert"}, []RowOptions{
		{Features: "size,direction,gap", FirstPackets: defaultPackets, WithPayload: true},
		{Features: statsFeature},
		{Layer: "payload", FirstBytes: 784},
		{Layer: "payload", FirstPackets: 5, HeaderBytes: new(uint64(80)), SnapLength: 240, Shape: "40x40"},
		{Layer: "payload", FirstPackets: 5, HeaderBytes: new(uint64(80)), SnapLength: 240, ZeroAddresses: true, Shape: "1600"},
		{Layer: "frame", FirstPackets: 5, Offset: new(uint64(38)), SnapLength: 129},
	}
}

// over returns a model's options, changed by those that the user gave.
func (o RowOptions) over(model RowOptions) RowOptions {
	return RowOptions{
		cmp.Or(o.Features, model.Features),
		cmp.Or(o.FirstPackets, model.FirstPackets), cmp.Or(o.FirstBytes, model.FirstBytes), cmp.Or(o.SnapLength, model.SnapLength),
		cmp.Or(o.Layer, model.Layer), cmp.Or(o.Offset, model.Offset), cmp.Or(o.HeaderBytes, model.HeaderBytes),
		o.WithPayload || model.WithPayload, o.ZeroAddresses || model.ZeroAddresses, cmp.Or(o.Shape, model.Shape),
	}
}

// byteFlag returns an option that is set and applies only to rows of bytes, if there is one.
func (o *RowOptions) byteFlag() string {
	for _, flag := range []struct {
		name string
		set  bool
	}{
		{"--first-bytes", o.FirstBytes > 0}, {"--snaplen", o.SnapLength > 0}, {"--layer", o.Layer != ""},
		{"--offset", o.Offset != nil}, {"--header-bytes", o.HeaderBytes != nil}, {"--zero-addresses", o.ZeroAddresses},
	} {
		if flag.set {
			return flag.name
		}
	}
	return ""
}

// A Model is what each row of a dataset holds. It is one of three kinds: bytes,
// features of each packet, or statistics of the session.
type Model struct {
	// name is empty if only general options were given.
	name        string
	row         RowShape
	withPayload bool
	// layout has only its Packets set in a model of features.
	layout     Layout
	features   []feature
	statistics bool
}

// NewModel reads a model's name, which may be empty, and the options that change or replace it.
func NewModel(name string, given RowOptions) (m *Model, err error) {
	m, o := new(Model), given
	if name != "" || given.Features == "" && given.byteFlag() == "" {
		names, meanings := models()
		chosen, err := units.Choose(cmp.Or(name, names[0]), names...)
		if err != nil {
			return nil, fmt.Errorf("--model: %w", err)
		}
		m.name, o = names[chosen], given.over(meanings[chosen])
	}
	m.withPayload = o.WithPayload
	if o.Features == "" {
		err = m.setBytes(&o)
	} else {
		err = m.setFeatures(&o)
	}
	if err != nil {
		return nil, err
	}
	// A model's own shape gives way when other options change the size of its rows.
	if err := m.reshape(o.Shape); err != nil && given.Shape != "" {
		return nil, fmt.Errorf("--shape: %w", err)
	}
	return m, nil
}

func (m *Model) setBytes(o *RowOptions) (err error) {
	l := &m.layout
	l.Bytes, l.Packets, l.PacketBytes, l.ZeroAddresses = o.FirstBytes, o.FirstPackets, o.SnapLength, o.ZeroAddresses
	l.Offset, l.HeaderBytes = *cmp.Or(o.Offset, new(uint64)), *cmp.Or(o.HeaderBytes, new(uint64))
	if l.HeaderBytes > 0 {
		l.Layer = Payload
	}
	if o.Layer != "" {
		if l.Layer, err = ParseLayer(strings.TrimSpace(o.Layer)); err != nil {
			return fmt.Errorf("--layer: %w", err)
		}
	}
	switch {
	case l.Bytes == 0 && (l.Packets == 0 || l.PacketBytes == 0):
		return errors.New("a row of bytes needs a size: give --first-bytes N, --first-packets P with --snaplen L, or a --model")
	case l.HeaderBytes > 0 && !l.HasSlots():
		return errors.New("--header-bytes, which yatc and netmamba have, needs a slot for each packet, so it cannot be used with --first-bytes")
	case l.ZeroAddresses && l.HeaderBytes == 0 && l.Layer > IP:
		return fmt.Errorf("--zero-addresses has no effect on --layer %s, which begins after the addresses", l.Layer)
	}
	m.row = l.Row()
	return l.Check()
}

func (m *Model) setFeatures(o *RowOptions) error {
	if flag := o.byteFlag(); flag != "" {
		return fmt.Errorf("%s is for rows of bytes, so it cannot be used with --features or the models sequence and stats", flag)
	}
	m.statistics = strings.EqualFold(strings.TrimSpace(o.Features), statsFeature)
	if m.statistics {
		m.row = (RowShape{Type: Float32, Shape: []int{len(statistics())}})
		if o.FirstPackets > 0 || o.WithPayload {
			return errors.New("--first-packets and --with-payload cannot be used with stats, which describes whole sessions")
		}
		return nil
	}
	for word := range strings.SplitSeq(o.Features, ",") {
		chosen, err := units.Choose(word, featureNames()...)
		if err != nil {
			return fmt.Errorf("--features: %w; or give stats alone", err)
		}
		m.features = append(m.features, feature(chosen))
	}
	m.layout.Packets = cmp.Or(o.FirstPackets, defaultPackets)
	if m.layout.Packets > math.MaxInt32/uint64(4*len(m.features)) {
		return errors.New("a row of an array must be under 2 GiB")
	}
	m.row = RowShape{Type: Float32, Shape: []int{int(m.layout.Packets), len(m.features)}}
	return nil
}

func (m *Model) reshape(text string) error {
	if text == "" {
		return nil
	}
	var shape []int
	elements, product := uint64(m.row.Size()/m.row.Type.Size()), uint64(1)
	for word := range strings.SplitSeq(strings.NewReplacer(",", "x", "X", "x", "×", "x").Replace(text), "x") {
		dimension, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
		if err != nil || dimension == 0 || len(shape) == MaxDimensions {
			return fmt.Errorf("%q is not a shape; write up to %d numbers, such as 28x28", text, MaxDimensions)
		}
		shape, product = append(shape, int(dimension)), min(product*dimension, elements+1)
	}
	if product != elements {
		return fmt.Errorf("%s does not hold the %d values of a row; give numbers that multiply to that", text, elements)
	}
	m.row.Shape = shape
	return nil
}

func (m *Model) holdsBytes() bool { return m.row.Type == Uint8 }

// CanBeMasked reports whether a row holds anything that a mask may change.
func (m *Model) CanBeMasked() bool { return m.holdsBytes() || slices.Contains(m.features, window) }

// hasSlots reports whether lengths.npy has a number for each packet.
func (m *Model) hasSlots() bool { return m.holdsBytes() && m.layout.HasSlots() }

// content describes the rows.
func (m *Model) content() Content {
	c := Content{Model: m.name, Options: m.options(), Type: string(m.row.Type), Shape: m.row.Shape, LengthsShape: []int{}}
	if m.hasSlots() {
		c.LengthsShape = []int{int(m.layout.Packets)}
	}
	for _, f := range m.features {
		c.Features = append(c.Features, featureNames()[f])
	}
	if m.statistics {
		for _, s := range statistics() {
			c.Features = append(c.Features, s.Name)
		}
	}
	return c
}

// options spells the model as general options.
func (m *Model) options() string {
	var words []string
	add := func(flag string, value uint64) {
		if value > 0 {
			words = append(words, flag, strconv.FormatUint(value, 10))
		}
	}
	switch l := &m.layout; {
	case m.statistics:
		words = []string{"--features", statsFeature}
	case m.holdsBytes():
		words = []string{"--layer", l.Layer.String()}
	default:
		var names []string
		for _, f := range m.features {
			names = append(names, featureNames()[f])
		}
		words = []string{"--features", strings.Join(names, ",")}
	}
	add("--first-packets", m.layout.Packets)
	add("--first-bytes", m.layout.Bytes)
	add("--header-bytes", m.layout.HeaderBytes)
	add("--offset", m.layout.Offset)
	add("--snaplen", m.layout.PacketBytes)
	if m.withPayload {
		words = append(words, "--with-payload")
	}
	if m.layout.ZeroAddresses {
		words = append(words, "--zero-addresses")
	}
	var shape []string
	for _, dimension := range m.row.Shape {
		shape = append(shape, strconv.Itoa(dimension))
	}
	return strings.Join(append(words, "--shape", strings.Join(shape, "x")), " ")
}
