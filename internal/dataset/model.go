package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// RowOptions are the general options that say what a row holds. Text is spelled as on the command line.
type RowOptions struct {
	// Features is a comma list of numbers for each packet, or "stats" or "cic". Without it, a row holds bytes.
	Features                             string
	FirstPackets, FirstBytes, SnapLength uint64
	Layer                                string
	Offset, HeaderBytes                  *uint64
	WithPayload, ZeroAddresses           bool
	Shape                                string
}

const (
	statsFeature   = "stats"
	cicFeature     = "cic"
	defaultPackets = 30
)

// A preset is a value of --model: a short form of some RowOptions.
type preset struct {
	name    string
	options RowOptions
}

// presets lists the values of --model. The first is the default.
func presets() []preset {
	return []preset{
		{"sequence", RowOptions{Features: "size,direction,gap", FirstPackets: defaultPackets, WithPayload: true}},
		{"stats", RowOptions{Features: statsFeature}},
		{"cic", RowOptions{Features: cicFeature}},
		{"ustc", RowOptions{Layer: "payload", FirstBytes: 784}},
		{"yatc", RowOptions{Layer: "payload", FirstPackets: 5, HeaderBytes: new(uint64(80)), SnapLength: 240, Shape: "40x40"}},
		{"netmamba", RowOptions{Layer: "payload", FirstPackets: 5, HeaderBytes: new(uint64(80)), SnapLength: 240, ZeroAddresses: true, Shape: "1600"}},
		{"etbert", RowOptions{Layer: "frame", FirstPackets: 5, Offset: new(uint64(38)), SnapLength: 129}},
	}
}

// presetNamed returns the default for an empty name.
func presetNamed(name string) (preset, error) {
	all := presets()
	var names []string
	for _, p := range all {
		names = append(names, p.name)
	}
	chosen, err := units.Choose(cmp.Or(name, names[0]), names...)
	return all[chosen], err
}

// withDefaults returns the options with each that is not set taken from defaults.
func (o *RowOptions) withDefaults(defaults RowOptions) RowOptions {
	return RowOptions{
		Features:      cmp.Or(o.Features, defaults.Features),
		FirstPackets:  cmp.Or(o.FirstPackets, defaults.FirstPackets),
		FirstBytes:    cmp.Or(o.FirstBytes, defaults.FirstBytes),
		SnapLength:    cmp.Or(o.SnapLength, defaults.SnapLength),
		Layer:         cmp.Or(o.Layer, defaults.Layer),
		Offset:        cmp.Or(o.Offset, defaults.Offset),
		HeaderBytes:   cmp.Or(o.HeaderBytes, defaults.HeaderBytes),
		WithPayload:   o.WithPayload || defaults.WithPayload,
		ZeroAddresses: o.ZeroAddresses || defaults.ZeroAddresses,
		Shape:         cmp.Or(o.Shape, defaults.Shape),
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
	row         rowShape
	withPayload bool
	// layout has only its Packets and Bare set in a model of numbers.
	layout     byteLayout
	features   []feature
	statistics bool
	// flowMeter says that the statistics are CICFlowMeter's features.
	flowMeter bool
}

// NewModel reads a model's name, which may be empty, and the options that change or replace it.
func NewModel(name string, given RowOptions) (m *Model, err error) {
	m = new(Model)
	o := given
	if name != "" || given.Features == "" && given.byteFlag() == "" {
		chosen, err := presetNamed(name)
		if err != nil {
			return nil, fmt.Errorf("--model: %w", err)
		}
		m.name = chosen.name
		o = given.withDefaults(chosen.options)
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
	l.ArrayOptions = ArrayOptions{Bytes: o.FirstBytes, Packets: o.FirstPackets, PacketBytes: o.SnapLength}
	l.ZeroAddresses, l.OtherPayloads = o.ZeroAddresses, true
	l.Offset = *cmp.Or(o.Offset, new(uint64))
	l.HeaderBytes = *cmp.Or(o.HeaderBytes, new(uint64))
	if l.HeaderBytes > 0 {
		l.Layer = Payload
	}
	if o.Layer != "" {
		l.Layer, err = parseLayer(strings.TrimSpace(o.Layer))
		if err != nil {
			return fmt.Errorf("--layer: %w", err)
		}
	}
	switch {
	case l.Bytes == 0 && (l.Packets == 0 || l.PacketBytes == 0):
		return errors.New("a row of bytes needs a size: give --first-bytes N, --first-packets P with --snaplen L, or a --model")
	case l.HeaderBytes > 0 && !l.hasSlots():
		return errors.New("--header-bytes, which yatc and netmamba have, needs a slot for each packet, so it cannot be used with --first-bytes")
	case l.ZeroAddresses && l.HeaderBytes == 0 && l.Layer > IP:
		return fmt.Errorf("--zero-addresses has no effect on --layer %s, which begins after the addresses", l.Layer)
	}
	m.row = l.shape()
	return l.Check()
}

func (m *Model) setFeatures(o *RowOptions) error {
	if flag := o.byteFlag(); flag != "" {
		return fmt.Errorf("%s is for rows of bytes, so it cannot be used with --features or the models sequence, stats and cic", flag)
	}
	set := strings.ToLower(strings.TrimSpace(o.Features))
	m.flowMeter = set == cicFeature
	m.statistics = set == statsFeature || m.flowMeter
	if m.flowMeter && (o.FirstPackets > 0 || o.WithPayload) {
		return errors.New("--first-packets and --with-payload cannot be used with cic, which describes whole flows; --active makes those shorter")
	}
	if m.statistics {
		m.row = rowShape{Type: float32Type, Shape: []int{len(m.measures())}}
		m.layout.Packets = o.FirstPackets
		return nil
	}
	for word := range strings.SplitSeq(o.Features, ",") {
		chosen, err := units.Choose(word, featureNames()...)
		if err != nil {
			return fmt.Errorf("--features: %w; or give stats or cic alone", err)
		}
		m.features = append(m.features, feature(chosen))
	}
	m.layout.Packets = cmp.Or(o.FirstPackets, defaultPackets)
	if m.layout.Packets > maxRowBytes/uint64(4*len(m.features)) {
		return errRowTooLarge
	}
	m.row = rowShape{Type: float32Type, Shape: []int{int(m.layout.Packets), len(m.features)}}
	return nil
}

// reshape gives the row a shape such as 28x28, which must hold as many values.
func (m *Model) reshape(text string) error {
	if text == "" {
		return nil
	}
	var shape []int
	elements := uint64(m.row.size() / m.row.Type.size())
	product := uint64(1)
	for word := range strings.SplitSeq(strings.NewReplacer(",", "x", "X", "x", "×", "x").Replace(text), "x") {
		dimension, err := strconv.ParseUint(strings.TrimSpace(word), 10, 31)
		if err != nil || dimension == 0 || len(shape) == maxDimensions {
			return fmt.Errorf("%q is not a shape; write up to %d numbers, such as 28x28", text, maxDimensions)
		}
		shape = append(shape, int(dimension))
		product = min(product*dimension, elements+1) // capped, so that it cannot overflow
	}
	if product != elements {
		return fmt.Errorf("%s does not hold the %d values of a row; give numbers that multiply to that", text, elements)
	}
	m.row.Shape = shape
	return nil
}

func (m *Model) holdsBytes() bool { return m.row.Type == uint8Type }

// NeedsFlowMeter reports whether sessions must be cut into CICFlowMeter's flows.
func (m *Model) NeedsFlowMeter() bool { return m.flowMeter }

// SetMask tells the model which fields are zeroed in its packets. It fails if one of them is a feature.
func (m *Model) SetMask(mask dissect.Fields) error {
	if mask&dissect.MaskWindow != 0 && slices.Contains(m.features, windowFeature) {
		return errors.New("--mask would zero the feature window; take it out of --features, or name the fields to mask without window")
	}
	if mask&dissect.MaskWindow != 0 && m.flowMeter {
		return errors.New("--mask would zero the features FWD and Bwd Init Win Bytes; leave it out, since cic has no addresses or ports anyway")
	}
	m.layout.Bare = mask == dissect.MaskAll
	return nil
}

// ShowsMask reports whether the mask may change anything in a row.
func (m *Model) ShowsMask() bool {
	return m.holdsBytes() || m.layout.Bare && (m.statistics || slices.Contains(m.features, lengthFeature))
}

// hasOwnStatistics reports whether a row's statistics differ from those of the whole session as it was captured.
func (m *Model) hasOwnStatistics() bool {
	return m.statistics && (m.layout.Packets > 0 || m.withPayload || m.layout.Bare)
}

// hasSlots reports whether lengths.npy has a number for each packet.
func (m *Model) hasSlots() bool { return m.holdsBytes() && m.layout.hasSlots() }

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
		for _, s := range m.measures() {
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
	case m.flowMeter:
		words = []string{"--features", cicFeature}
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
	return strings.Join(append(words, "--shape", joinShape(m.row.Shape, "x")), " ")
}
