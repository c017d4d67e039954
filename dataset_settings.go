package capsplit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter/expr"
)

// A setting is an option that shapes a dataset's rows. dataset.json records it, --like
// takes it from there, and --join compares it.
type setting struct {
	// name is the flag's long name, without dashes.
	name string
	// value is spelled as dataset.json has it. It is empty if the option is not set.
	value string
	// set reads a value, as that file or a command line spells it.
	set func(text string) error
}

// sessionSettings are those that say which packets a row describes. A test makes sure
// that no option of a dataset is forgotten here.
func (o *Options) sessionSettings() []setting {
	return []setting{
		wordSetting("group", &o.Group), switchSetting("all", &o.All),
		durationSetting("idle", &o.Idle), durationSetting("active", &o.Active), switchSetting("reuse", &o.Reuse),
		numberSetting("min-packets", &o.MinPackets, units.Count), numberSetting("min-bytes", &o.MinBytes, units.Bytes),
		wordSetting("tunnel", &o.Tunnel), listSetting("tunnel-port", &o.TunnelPorts),
		durationSetting("dedup", &o.Dedup), switchSetting("reorder", &o.Reorder), o.filterSetting(),
	}
}

// contentSettings are those that dataset.Content records in fields of its own.
func (d *DatasetOptions) contentSettings(o *Options) []setting {
	return []setting{
		wordSetting("features", &d.Features), wordSetting("layer", &o.Layer), wordSetting("shape", &d.Shape),
		numberSetting("first-packets", &o.FirstPackets, units.Count), numberSetting("first-bytes", &o.FirstBytes, units.Bytes),
		numberSetting("snaplen", &o.SnapLength, units.Bytes), pointerSetting("offset", &d.Offset), pointerSetting("header-bytes", &d.HeaderBytes),
		switchSetting("with-payload", &d.WithPayload), switchSetting("zero-addresses", &d.ZeroAddresses),
		listSetting("mask", &o.Mask), switchSetting("merge", &o.Merge),
	}
}

// settings returns the session settings that are set.
func (o *Options) settings() dataset.Settings {
	recorded := dataset.Settings{}
	for _, s := range o.sessionSettings() {
		if s.value != "" {
			recorded[s.name] = s.value
		}
	}
	return recorded
}

func (d *DatasetOptions) labelling() dataset.Labelling {
	sources := []string{"folder", "file", "name"}
	chosen, err := units.Choose(cmp.Or(d.Label, cmp.Or(d.Labels...), sources[0]), sources...)
	if err != nil {
		return dataset.Labelling{LabelSource: "truth", DefaultLabel: d.DefaultLabel}
	}
	return dataset.Labelling{LabelSource: sources[chosen], DefaultLabel: d.DefaultLabel}
}

// filterSetting is the only selection among the settings. The others choose sessions or
// a stretch of a capture, but a filter such as "greater 100" takes packets out of every session.
func (o *Options) filterSetting() setting {
	s := setting{name: "filter", set: func(text string) error {
		if o.WholeSessions {
			return predicate("cannot be used with --whole-sessions, which undoes it")
		}
		o.Filters = append(slices.Clip(o.Filters), text)
		return nil
	}}
	if !o.WholeSessions && slices.ContainsFunc(o.Filters, cutsSessions) {
		s.value = strings.Join(o.Filters, ") or (")
	}
	if s.value != "" && len(o.Filters) > 1 {
		s.value = "(" + s.value + ")"
	}
	return s
}

func cutsSessions(filter string) bool {
	tree, err := expr.Parse(filter)
	return err != nil || !tree.KeepsWholeSessions()
}

// newSetting makes one of a field that is not set while it is zero.
func newSetting[T comparable](name string, field *T, spell func(T) string, parse func(string) (T, error)) setting {
	s := setting{name: name, set: func(text string) (err error) {
		*field, err = parse(text)
		return err
	}}
	if *field != *new(T) {
		s.value = spell(*field)
	}
	return s
}

func switchSetting(name string, field *bool) setting {
	return newSetting(name, field, strconv.FormatBool, strconv.ParseBool)
}

func durationSetting(name string, field *time.Duration) setting {
	return newSetting(name, field, time.Duration.String, units.Duration)
}

func numberSetting(name string, field *uint64, parse func(string) (uint64, error)) setting {
	return newSetting(name, field, func(number uint64) string { return fmt.Sprint(number) }, parse)
}

func pointerSetting(name string, field **uint64) setting {
	return newSetting(name, field, func(number *uint64) string { return fmt.Sprint(*number) }, func(text string) (*uint64, error) {
		number, err := units.Bytes(text)
		return &number, err
	})
}

func wordSetting(name string, field *string) setting {
	return newSetting(name, field, plainWord, func(text string) (string, error) { return text, nil })
}

// listSetting adds to the list with each value.
func listSetting(name string, field *[]string) setting {
	elements := words([]string{plainWord(strings.Join(*field, ","))})
	slices.Sort(elements)
	return setting{name, strings.Join(slices.Compact(elements), ","), func(text string) error {
		*field = append(slices.Clip(*field), text)
		return nil
	}}
}

func plainWord(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }
