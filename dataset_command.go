package capsplit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/pcapio/repair"
)

// findDatasets is dataset.Find, with the settings of those that record only their command.
func findDatasets(dirs []string) ([]dataset.Stored, error) {
	found, err := dataset.Find(dirs)
	for i := range found {
		stored := &found[i]
		if stored.Settings != nil {
			continue
		}
		stored.Settings, stored.Labelling = settingsOfCommand(stored.Command)
		if stored.Settings != nil && slices.Equal(stored.Mask, maskNames(dissect.MaskAll)) && showsLink(stored.AllSettings()) {
			stored.Settings[dataset.MaskShowsLink] = dataset.On
		}
	}
	return found, err
}

// showsLink reports whether rows hold the link layer's bytes, or count them, unless they are hidden.
func showsLink(s dataset.Settings) bool {
	return s["layer"] == "frame" || s["features"] == "stats" || strings.Contains(s["features"], "length")
}

// settingsOfCommand reads the command line of a release whose dataset.json had no settings.
// It returns nil if that does not tell them: a join's does not, and a Go program may give none.
func settingsOfCommand(command []string) (dataset.Settings, dataset.Labelling) {
	if !slices.Contains(command, "dataset") {
		return nil, dataset.Labelling{}
	}
	var d DatasetOptions
	o := Options{Group: "session"}
	// These flags take a value only after an equals sign.
	bare := map[string]string{
		"join": dataset.On, "reuse": dataset.On, "whole-sessions": dataset.On, "reorder": dataset.On, "dedup": repair.DefaultWindow.String(),
	}
	var wholeSessions bool
	settings := append(o.sessionSettings(), switchSetting("join", &d.Join), switchSetting("whole-sessions", &wholeSessions),
		wordSetting("label", &d.Label), wordSetting("default-label", &d.DefaultLabel))
	for rest := command; len(rest) > 0 && rest[0] != "--"; rest = rest[1:] {
		name, value, hasValue := cutFlag(rest[0])
		i := slices.IndexFunc(settings, func(s setting) bool { return s.name == name })
		switch {
		case i < 0:
			continue
		case name == "reorder": // its wait changes no row
			value = dataset.On
		case !hasValue && bare[name] == "" && len(rest) > 1:
			rest = rest[1:]
			value = rest[0]
		}
		if settings[i].set(cmp.Or(value, bare[name])) != nil || d.Join {
			return nil, dataset.Labelling{}
		}
		if name == "dedup" {
			o.Dedup = max(o.Dedup, 1) // as the flag does, since 0 would turn it off
		}
	}
	o.WholeSessions = wholeSessions
	return o.settings(), d.labelling()
}

// cutFlag returns the long name of the flag that a word is, if any, and the value that is attached to it.
func cutFlag(word string) (name, value string, hasValue bool) {
	if !strings.HasPrefix(word, "-") {
		return "", "", false
	}
	name, value, hasValue = strings.Cut(strings.TrimLeft(word, "-"), "=")
	name = strings.ToLower(name)
	if name == "f" {
		return "filter", value, hasValue
	}
	isLong := strings.HasPrefix(name, "fi") || name == "features"
	if attached, ok := strings.CutPrefix(word, "-f"); ok && !isLong {
		return "filter", attached, true
	}
	return name, value, hasValue
}
