package capsplit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/units"
)

// job is the one place where options become a checked job. The path is that of the
// operation's output, if it has one. A mistake in them is a *UsageError. One mistake
// often breaks several rules, so only the first is told.
func (in Input) job(op operation, path string, o *Options) (*job.Job, error) {
	j := &job.Job{Output: job.Output{Kind: operations[op].kind, Path: path}, Tuning: job.Tuning{Flush: time.Second}}
	given := slices.DeleteFunc(o.table(j), func(opt option) bool { return !opt.given })
	for _, opt := range given {
		if opt.takenBy&op == 0 {
			return nil, usagef("%s cannot be used with %s%s", opt.flag, operations[op].name, opt.whyNot(op))
		}
	}
	for _, opt := range given {
		if err := opt.parse(); err != nil {
			return nil, &UsageError{flagged(opt.flag, err)}
		}
	}
	j.Output.HasRows = op&(opList|opSessions|opDataset) != 0
	j.Buckets.Options.OfSessions = op == opDataset
	j.Buckets.FlowMeter = o.flowMeter
	j.Output.PrintsRows = op&(opList|opInfo) != 0
	if err := in.setInputs(j); err != nil {
		return nil, &UsageError{err}
	}
	if err := j.Prepare(); err != nil {
		return nil, &UsageError{err}
	}
	return j, j.ReadKey(o.selectedTexts())
}

// An option is one field of Options.
type option struct {
	flag    string
	takenBy operation
	given   bool
	// parse puts the value into the job.
	parse func() error
}

// whyNot explains the refusals that a user of the command line can meet.
func (opt option) whyNot(op operation) string {
	switch {
	case opt.takenBy&^opIndex == archives:
		return ": it needs --archive"
	case op == opStore && opt.flag == "--append":
		return ": an archive is written once; store the two together with --merge"
	case op == opBundle && opt.flag == "--append":
		return ": a bundle is written once"
	case op&archives != 0 && opt.takenBy == formats:
		return ": an archive keeps packets as they are, so give it when extracting"
	case opt.takenBy&opSplit != 0 && opt.takenBy&opPipe == 0:
		return ": it is about the files in an output directory"
	}
	return ""
}

func custom(flag string, takenBy operation, given bool, parse func() error) option {
	return option{flag, takenBy, given, parse}
}

// value is an option that needs no parsing.
func value[T comparable](flag string, takenBy operation, from T, to *T) option {
	var zero T
	return custom(flag, takenBy, from != zero, func() error {
		*to = from
		return nil
	})
}

// amount is a value that must not be negative.
func amount[T int | time.Duration](flag string, takenBy operation, from T, to *T) option {
	return custom(flag, takenBy, from != 0, func() error {
		*to = from
		return checkNotNegative(from)
	})
}

func checkNotNegative[T int | time.Duration](number T) error {
	if number < 0 {
		return predicate("must not be negative")
	}
	return nil
}

// keyword is an option whose value is one of a few words.
func keyword[T any](flag string, takenBy operation, text string, to *T, among choices[T]) option {
	return custom(flag, takenBy, text != "", func() error { return choose(to, text, among) })
}

// anyOf is a selection. An empty list is refused, since a search that found no
// addresses must not select every packet.
func anyOf[T any](flag string, takenBy operation, list []T, add func(T) error) option {
	return custom(flag, takenBy, list != nil, func() error {
		if len(list) == 0 {
			return errors.New("the list is empty; leave it nil to select everything")
		}
		for _, element := range list {
			if err := add(element); err != nil {
				return err
			}
		}
		return nil
	})
}

func appendTo[T any](list *[]T) func(T) error {
	return func(element T) error {
		*list = append(*list, element)
		return nil
	}
}

// A predicate is an error that completes a sentence about an option.
type predicate string

func (p predicate) Error() string { return string(p) }

// flagged names the option that an error is about.
func flagged(flag string, err error) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[predicate](err); ok {
		return fmt.Errorf("%s %w", flag, err)
	}
	return fmt.Errorf("%s: %w", flag, err)
}

// words takes comma lists apart.
func words(lists []string) (all []string) {
	for _, list := range lists {
		all = append(all, strings.Split(list, ",")...)
	}
	return all
}

// choices are keywords, each with what it stands for.
type choices[T any] []struct {
	word    string
	meaning T
}

func choose[T any](target *T, text string, among choices[T]) error {
	var keywords []string
	for _, choice := range among {
		keywords = append(keywords, choice.word)
	}
	chosen, err := units.Choose(text, keywords...)
	if err == nil {
		*target = among[chosen].meaning
	}
	return err
}

// oneOf is choose for an option outside the table. It leaves the target at its default if there is no text.
func oneOf[T any](flag string, target *T, text string, among choices[T]) error {
	if text == "" {
		return nil
	}
	return flagged(flag, choose(target, text, among))
}
