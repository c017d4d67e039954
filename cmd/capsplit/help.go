package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/internal/group"
)

// describe gives a command its options, and a help page that shows examples
// first and the options in their sections.
func describe(command *cobra.Command, sections ...section) {
	command.DisableFlagsInUseLine = true
	for _, s := range sections {
		command.Flags().AddFlagSet(s.FlagSet)
	}
	fallback := (&cobra.Command{}).HelpFunc()
	command.SetHelpFunc(func(asked *cobra.Command, args []string) {
		if asked == command {
			writeHelp(asked.OutOrStdout(), asked, sections)
		} else {
			fallback(asked, args)
		}
	})
}

func writeHelp(w io.Writer, command *cobra.Command, sections []section) {
	fmt.Fprintf(w, "%s.\n\nUsage: %s\n\nExamples:\n%s\n", command.Short, command.UseLine(), command.Example)
	if command.Long != "" {
		fmt.Fprintf(w, "\n%s\n", command.Long)
	}
	if command.HasAvailableSubCommands() {
		fmt.Fprint(w, "\nCommands:\n")
		for _, sub := range command.Commands() {
			if sub.IsAvailableCommand() {
				writeRow(w, sub.Name(), sub.Short)
			}
		}
	}
	for _, s := range sections {
		fmt.Fprintf(w, "\n%s:\n", s.title)
		s.VisitAll(func(flag *pflag.Flag) {
			if !flag.Hidden {
				writeRow(w, synopsis(flag), flag.Usage)
			}
		})
	}
	if command.HasParent() {
		return
	}
	fmt.Fprint(w, "\nGroups:\n")
	for _, kind := range group.Kinds() {
		writeRow(w, kind.Name+" "+kind.Argument, kind.Help)
	}
	fmt.Fprint(w, "\nSplitCap's and RSplitCap's command lines run as they are. --version shows the version.\n"+
		"Exit status: 0 done, 1 failed, 2 wrong usage, 3 damaged input, 130 or 143 stopped by a signal.\n")
}

// writeRow leaves at least two spaces, at which internal/manual parts the columns.
func writeRow(w io.Writer, term, meaning string) {
	fmt.Fprintf(w, "  %-22s  %s\n", term, meaning)
}

// synopsis returns a flag's names and its value, as in "-r, --read PATH".
func synopsis(flag *pflag.Flag) string {
	names := spelled(flag)
	if flag.Shorthand != "" {
		names += ", --" + flag.Name
	}
	if flag.NoOptDefVal == "" {
		names += " " + strings.ToUpper(flag.Value.Type())
	} else if optional, ok := flag.Value.(*value); ok {
		names += "[=" + optional.placeholder + "]"
	}
	return names
}
