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
)

// value is a flag's value that a function takes as it is parsed.
type value struct {
	placeholder string
	set         func(text string) error
}

func (v *value) Set(text string) error { return v.set(text) }
func (v *value) Type() string          { return v.placeholder }
func (v *value) String() string        { return "" }

// section is a titled part of a command's options.
type section struct {
	title string
	*pflag.FlagSet
}

func newSection(title string) section {
	flags := pflag.NewFlagSet(title, pflag.ContinueOnError)
	flags.SortFlags = false
	return section{title, flags}
}

// option adds a flag that takes a value.
func (s section) option(name, letter, placeholder, help string, set func(string) error) {
	s.VarP(&value{placeholder, set}, name, letter, help)
}

// optional adds a flag whose value, if it has one, follows an equals sign.
func (s section) optional(name, placeholder, usual, help string, set func(string) error) {
	s.option(name, "", placeholder, help, set)
	s.Lookup(name).NoOptDefVal = usual
}

// alias adds another name for a flag, and keeps it out of the help.
func (s section) alias(name, original string) {
	flag := *s.Lookup(original)
	flag.Name, flag.Shorthand, flag.Hidden = name, "", true
	s.AddFlag(&flag)
}

func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(text)
		return err
	}
}

// onto adds each value to a list.
func onto(list *[]string) func(string) error {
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

func positive[T uint64 | time.Duration](parse func(string) (T, error)) func(string) (T, error) {
	return func(text string) (T, error) {
		number, err := parse(text)
		if err == nil && number <= 0 {
			err = fmt.Errorf("%q will not do: it must be more than 0", text)
		}
		return number, err
	}
}

// hint reads a number for which every value must do; 0 leaves the choice to capsplit.
func hint(text string) (int, error) {
	if number, err := strconv.ParseInt(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return int(max(number, 0)), nil
	}
	number, err := units.Bytes(text)
	return int(min(number, math.MaxInt32)), err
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
	if lacking, ok := errors.AsType[*pflag.ValueRequiredError](err); ok {
		return fmt.Errorf("%s needs a value: %s", spelled(lacking.GetFlag()), synopsis(lacking.GetFlag()))
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		return fmt.Errorf("unknown flag: -%s", unknown.GetSpecifiedShortnames())
	}
	return err
}

// spelled returns a flag's name as the manual writes it.
func spelled(flag *pflag.Flag) string {
	switch {
	case flag.Shorthand != "":
		return "-" + flag.Shorthand
	case flag.Name == "ip" || flag.Name == "port" || flag.Name == "recursive":
		return "-" + flag.Name
	}
	return "--" + flag.Name
}
