package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/notice"
)

// inspection is what the commands that look into captures share. They take some
// of a split's options.
type inspection struct {
	*app
	splitFlags
}

// borrow returns a section of options that mean what they do in a split.
func (i *inspection) borrow(title string, names ...string) section {
	borrowed, sections := newSection(title), i.sections()
	for _, name := range names {
		for _, s := range sections {
			if flag := s.Lookup(name); flag != nil {
				borrowed.AddFlag(flag)
			}
		}
	}
	return borrowed
}

// subjects finds the inputs that the command line names, or else a piped one.
func (i *inspection) subjects(ctx context.Context, args []string) ([]job.Capture, error) {
	i.app.strict = i.splitFlags.strict
	if i.Input.Paths = append(i.Input.Paths, args...); len(i.Input.Paths) == 0 {
		if !isPiped(os.Stdin) {
			return nil, usageError{errors.New("no input: name a file, or pipe one in")}
		}
		i.Input.Paths = []string{job.Standard}
	}
	return i.Captures(ctx, narrator{i.app, &i.splitFlags})
}

// forEach returns a command's action, in which one bad input does not stop the others.
func (i *inspection) forEach(visit func(context.Context, job.Capture) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx := notice.With(command.Context(), narrator{i.app, &i.splitFlags})
		subjects, err := i.subjects(ctx, args)
		for _, subject := range subjects {
			if ctx.Err() == nil && !i.readerLeft {
				i.report(visit(ctx, subject))
			}
		}
		return err
	}
}

// say tells what was done, unless the user asked for quiet.
func (i *inspection) say(message string) {
	if !i.quiet {
		i.console.Note(message)
	}
}
