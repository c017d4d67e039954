package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/split/filter"
)

// A value is a pflag.Value that hands its text to a function. The placeholder stands for it in the help.
type value struct {
	placeholder string
	set         func(text string) error
}

func (v *value) Set(text string) error { return v.set(text) }
func (v *value) Type() string          { return v.placeholder }
func (v *value) String() string        { return "" }

// A section is a titled part of a command's options.
type section struct {
	title string
	// advanced keeps the section out of the short help.
	advanced bool
	*pflag.FlagSet
}

func newSection(title string) section {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags = false
	return section{title: title, FlagSet: flags}
}

// option adds a flag that takes a value.
func (s section) option(name, letter, placeholder, help string, set func(string) error) {
	s.VarP(&value{placeholder, set}, name, letter, help)
}

// optional adds a flag whose value follows an equals sign, and is defaultValue if it is left out.
func (s section) optional(name, placeholder, defaultValue, help string, set func(string) error) {
	s.option(name, "", placeholder, help, set)
	s.Lookup(name).NoOptDefVal = defaultValue
}

// alias adds another name for a flag, and keeps it out of the help.
func (s section) alias(name, original string) {
	flag := *s.Lookup(original)
	flag.Name = name
	flag.Shorthand = ""
	flag.Hidden = true
	s.AddFlag(&flag)
}

// into parses a flag's value and stores it in target.
func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

// appendTo adds each value of a repeated flag to a list.
func appendTo(list *[]string) func(string) error {
	return func(text string) error {
		element, err := nonEmpty(text)
		*list = append(*list, element)
		return err
	}
}

// nonEmpty catches an unset shell variable, which would otherwise mean the default.
func nonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// positive makes a parser refuse 0, which the options would take for "no limit".
func positive[T uint64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		number, err := parse(text)
		if err == nil && number <= 0 {
			err = fmt.Errorf("%q will not do: it must be more than 0", text)
		}
		return number, err
	}
}

// pointer makes a parser for an option whose 0 differs from leaving it out.
func pointer(parse func(string) (uint64, error)) func(string) (*uint64, error) {
	return func(text string) (*uint64, error) {
		number, err := parse(text)
		return &number, err
	}
}

// parseHint reads a tuning value. SplitCap's scripts pass any number, so one that is
// out of range is clamped. 0 leaves the choice to capsplit.
func parseHint(text string) (int, error) {
	number, err := strconv.ParseInt(text, 10, 32)
	if err == nil || errors.Is(err, strconv.ErrRange) {
		return int(max(number, 0)), nil
	}
	size, err := units.Bytes(text)
	return int(min(size, math.MaxInt32)), err
}

// parseTime never returns the zero time, which the options would take for "no bound".
func parseTime(text string) (time.Time, error) {
	moment, err := filter.ParseTime(text)
	if moment.IsZero() {
		moment = moment.Add(time.Nanosecond)
	}
	return moment, err
}

func parseShard(text string) (index, count uint64, err error) {
	indexText, countText, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(strings.TrimSpace(indexText), 10, 32)
	count, countErr := strconv.ParseUint(strings.TrimSpace(countText), 10, 32)
	if indexErr != nil || countErr != nil || index >= count {
		return 0, 0, fmt.Errorf("%q will not do: write I/N with I from 0 to N-1, such as 0/4", text)
	}
	return index, count, nil
}

// explainFlagError rewords the parser's errors, which repeat the value and bury the cause.
func explainFlagError(err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if _, ours := invalid.GetFlag().Value.(*value); ours {
			return fmt.Errorf("%s: %w", spelled(invalid.GetFlag()), invalid.Unwrap())
		}
		return fmt.Errorf("%s takes no value, but got %q", spelled(invalid.GetFlag()), invalid.GetValue())
	}
	if missing, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("%s needs a value: %s", spelled(missing.GetFlag()), synopsis(missing.GetFlag()))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedShortnames())
	}
	return err
}
