package report

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/predicate"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
	"github.com/capsplit/capsplit/split/match"
	"github.com/capsplit/capsplit/split/names"
)

// The types of columns. Each reads a value as the option for the same thing does.
// All numbers are float64, so that any two can be compared.
var (
	countType   = numberType(whole(units.Count))
	sizeType    = numberType(whole(units.Bytes))
	averageSize = numberType(parseAverageSize)
	secondsType = numberType(parseSeconds)

	portType    = predicate.Type[float64]{Compare: cmp.Compare[float64], Parse: parsePort, Match: matchPorts}
	addressType = predicate.Type[netip.Addr]{Compare: netip.Addr.Compare, Parse: parseAddress, Match: matchNetworks}
	timeType    = predicate.Type[pcapio.Time]{Compare: pcapio.Time.Compare, Parse: parseTime}

	protocolType    = predicate.Type[*dissect.Flow]{Match: matchProtocols}
	flagsType       = predicate.Type[uint8]{Match: matchFlags}
	communityIDType = predicate.Type[dissect.CommunityID]{Match: matchEqual(dissect.ParseCommunityID)}
	appType         = predicate.Type[names.App]{Match: matchEqual(names.ParseApp)}
	ja4Type         = predicate.Type[names.JA4]{Match: matchEqual(names.ParseJA4)}
	namesType       = predicate.Type[[]string]{Match: matchNames}
	textType        = predicate.Type[string]{Match: matchText}
)

func numberType(parse func(string) (float64, error)) predicate.Type[float64] {
	return predicate.Type[float64]{Compare: cmp.Compare[float64], Parse: parse}
}

func whole(parse func(string) (uint64, error)) func(string) (float64, error) {
	return func(text string) (float64, error) {
		number, err := parse(text)
		return float64(number), err
	}
}

// parseAverageSize also takes fractions of a byte.
func parseAverageSize(text string) (float64, error) {
	if size, err := strconv.ParseFloat(text, 64); err == nil && strings.Trim(text, "0123456789.") == "" {
		return size, nil
	}
	return sizeType.Parse(text)
}

// parseSeconds also takes a negative duration, which a gap is where time runs backwards.
func parseSeconds(text string) (float64, error) {
	text, isNegative := strings.CutPrefix(text, "-")
	duration, err := units.Duration(text)
	if isNegative {
		duration = -duration
	}
	return float64(duration) / 1e9, err
}

func parseTime(text string) (pcapio.Time, error) {
	moment, err := filter.ParseTime(text)
	return pcapio.Time{Seconds: moment.Unix(), Nanos: int32(moment.Nanosecond())}, err
}

func parsePort(text string) (float64, error) {
	var s filter.Selection
	if err := s.AddPorts(text); err != nil {
		return 0, err
	}
	if len(s.Ports) > 1 || s.Ports[0].First != s.Ports[0].Last {
		return 0, fmt.Errorf(`%q is more than one port; use ==, != or "in" with it`, text)
	}
	return float64(s.Ports[0].First), nil
}

func matchPorts(text string) (func(float64) bool, error) {
	var s filter.Selection
	err := s.AddPorts(text)
	return func(port float64) bool {
		return slices.ContainsFunc(s.Ports, func(r filter.PortRange) bool { return r.First <= uint16(port) && uint16(port) <= r.Last })
	}, err
}

func parseAddress(text string) (netip.Addr, error) {
	addr, ok := filter.ParseAddress(text)
	if !ok {
		return addr, fmt.Errorf(`%q is not one IP address; for a network or a range, use ==, != or "in"`, text)
	}
	return addr, nil
}

func matchNetworks(text string) (func(netip.Addr) bool, error) {
	var s filter.Selection
	err := s.AddNetworks(text)
	return func(addr netip.Addr) bool {
		return slices.ContainsFunc(s.Networks, func(network netip.Prefix) bool { return network.Contains(addr) })
	}, err
}

func matchProtocols(text string) (func(*dissect.Flow) bool, error) {
	if strings.EqualFold(text, notIP) {
		return func(flow *dissect.Flow) bool { return flow.Version == 0 }, nil
	}
	if app, err := names.ParseApp(text); err == nil {
		return nil, fmt.Errorf("%q is not an IP protocol; write app == %s", text, app)
	}
	var s filter.Selection
	err := s.AddProtocols(text)
	return func(flow *dissect.Flow) bool { return flow.Version != 0 && slices.Contains(s.Protocols, flow.Protocol) }, err
}

// matchFlags takes letters in any order. A star stands for any other flags.
func matchFlags(text string) (func(uint8) bool, error) {
	var wanted uint8
	for _, letter := range strings.ToUpper(strings.ReplaceAll(text, "*", "")) {
		bit := strings.IndexRune(flagLetters, letter)
		if bit < 0 {
			return nil, fmt.Errorf("%q is not a set of TCP flags; write letters of %s, such as SA for just those two, or *R* for any with RST", text, flagLetters)
		}
		wanted |= 1 << bit
	}
	allowsOthers := strings.Contains(text, "*")
	return func(flags uint8) bool { return flags == wanted || allowsOthers && flags&wanted == wanted }, nil
}

func matchEqual[T comparable](parse func(string) (T, error)) func(string) (func(T) bool, error) {
	return func(text string) (func(T) bool, error) {
		wanted, err := parse(text)
		return func(value T) bool { return value == wanted }, err
	}
}

// matchNames holds if any of the names fits. Unlike --name, it takes in subdomains only for a pattern.
func matchNames(text string) (func([]string) bool, error) {
	set := new(match.Set)
	if err := set.AddNames(text); err != nil {
		return nil, err
	}
	if names.IsPattern(text) {
		return func(list []string) bool {
			return set.Test(&match.Session{Flow: new(dissect.Flow), Names: names.Names{List: list}}, new(match.Match))
		}, nil
	}
	spellings, _, _ := set.Keys()
	return func(list []string) bool {
		return slices.ContainsFunc(list, func(name string) bool { return slices.Contains(spellings, name) })
	}, nil
}

func matchText(pattern string) (func(string) bool, error) {
	return func(text string) bool { return names.Matches(pattern, text) }, nil
}
