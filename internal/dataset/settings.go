package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/text"
)

// Settings are options that shape a row, by their long names without dashes. Equal values
// are spelled alike, a switch that is on is On, and an option that is not set is left out.
type Settings map[string]string

const (
	// On is the value of a switch.
	On = "true"
	// MaskShowsLink is no option. It marks the rows of a release whose --mask shortcuts
	// left the link layer in them, which cannot be made any more.
	MaskShowsLink = "mask-shows-link"
)

// Content describes the rows that the source makes of sessions with these settings.
func (s *Source) Content(settings Settings) Content {
	c := s.Model.content()
	c.Mask, c.Merged, c.Settings = s.Mask, s.Merged, settings
	return c
}

// AllSettings returns c.Settings together with those that c has in other fields.
func (c *Content) AllSettings() Settings {
	all := Settings{}
	maps.Copy(all, c.Settings)
	var name string
	for word := range strings.FieldsSeq(c.Options) {
		if flag, isFlag := strings.CutPrefix(word, "--"); isFlag {
			name, word = flag, On
		}
		all[name] = word
	}
	if len(c.Mask) > 0 {
		all["mask"] = strings.Join(c.Mask, ",")
	}
	if c.Merged {
		all["merge"] = On
	}
	return all
}

// Difference returns an option in which two kinds of row differ, as each has it, such as
// "with --idle 2m0s" and "without --idle". It passes over what either does not record.
func (c *Content) Difference(other *Content) (mine, theirs string, differ bool) {
	if c.Model != other.Model && c.Model != "" && other.Model != "" && c.Options != other.Options {
		return spellSetting("model", c.Model), spellSetting("model", other.Model), true
	}
	one, two := *c, *other
	if one.Settings == nil || two.Settings == nil {
		one.Settings, two.Settings = nil, nil
	}
	here, there := one.AllSettings(), two.AllSettings()
	names := slices.AppendSeq(slices.Collect(maps.Keys(here)), maps.Keys(there))
	slices.Sort(names)
	// The shape comes last, since it mostly follows from another option.
	names = append(slices.DeleteFunc(names, func(name string) bool { return name == "shape" }), "shape")
	for _, name := range names {
		if here[name] != there[name] {
			return spellSetting(name, here[name]), spellSetting(name, there[name]), true
		}
	}
	return "", "", false
}

func spellSetting(name, value string) string {
	flag := "--" + text.Printable(name)
	switch name {
	case "group":
		flag = "-s"
	case MaskShowsLink:
		flag = "an earlier release's --mask shortcuts, which showed the link layer"
	}
	switch value {
	case "":
		return "without " + flag
	case On:
		return "with " + flag
	}
	return "with " + flag + " " + text.Printable(value)
}

// CommonContent returns what the rows of all the datasets hold, or names an option in which two differ.
func CommonContent(datasets []Stored) (Content, error) {
	common, reference := datasets[0].Content, &datasets[0]
	for i := range datasets {
		other := &datasets[i]
		if mine, theirs, differ := reference.Difference(&other.Content); differ {
			return common, fmt.Errorf("%s and %s hold different kinds of row: the first was made %s, the second %s; make one again with --like and the other's directory",
				reference.Dir, other.Dir, mine, theirs)
		}
		if other.Settings == nil {
			common.Settings = nil
		} else if reference.Settings == nil {
			reference = other
		}
	}
	return common, nil
}
