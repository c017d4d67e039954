package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/split/group"
)

// everyday are the options that the program's short help explains. It only names the others.
var everyday = strings.Fields("read recursive merge group all ip port since until id filter name match mask output write archive bundle type delete manifest summary quiet")

// helpWidth is where lists of names are wrapped.
const helpWidth = 110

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
			writeHelp(asked.OutOrStdout(), asked, sections, !asked.HasParent() && !asked.Flags().Changed("help-all"))
		} else {
			fallback(asked, args)
		}
	})
}

func writeHelp(w io.Writer, command *cobra.Command, sections []section, short bool) {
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
		writeSection(w, s, short)
	}
	if command.HasParent() {
		return
	}
	fmt.Fprint(w, "\nGroups:\n")
	var groups []string
	for _, kind := range group.Kinds() {
		if term := strings.TrimSpace(kind.Name + " " + kind.Argument); short {
			groups = append(groups, term)
		} else {
			writeRow(w, term, kind.Help)
		}
	}
	writeNames(w, groups)
	fmt.Fprint(w, "\n--help-all explains every option and group, and --version shows the version.\n"+
		"SplitCap's and RSplitCap's command lines run as they are.\n"+
		"Exit status: 0 done, 1 failed, 2 wrong usage, 3 damaged input, 130 or 143 stopped by a signal.\n")
}

func writeSection(w io.Writer, s section, short bool) {
	fmt.Fprintf(w, "\n%s:\n", s.title)
	var others []string
	s.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden:
		case short && !slices.Contains(everyday, flag.Name):
			others = append(others, spelled(flag))
		default:
			writeRow(w, synopsis(flag), flag.Usage)
		}
	})
	writeNames(w, others)
}

func writeNames(w io.Writer, names []string) {
	for len(names) > 0 {
		line := "  " + names[0]
		for names = names[1:]; len(names) > 0 && len(line)+len(names[0]) < helpWidth; names = names[1:] {
			line += ", " + names[0]
		}
		fmt.Fprintln(w, line)
	}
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
