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

// everydayOptions are those that the short help explains. It only names the others.
var everydayOptions = strings.Fields(`read recursive merge group all ip port since until id filter name match
	mask output write archive bundle type delete manifest summary quiet`)

// helpWidth is the column at which lists of names are wrapped.
const helpWidth = 100

const helpFooter = `
--help-all explains every option and group, with those for tuning and for SplitCap's command lines.
--version shows the version, and 'capsplit COMMAND --help' explains a command.
Exit status: 0 done, 1 failed, 2 wrong usage, 3 damaged input, 130 or 143 stopped by a signal.
`

// describe gives a command its options, and a help page that shows examples
// first and then the options in their sections.
func describe(command *cobra.Command, sections ...section) {
	command.DisableFlagsInUseLine = true
	for _, s := range sections {
		command.Flags().AddFlagSet(s.FlagSet)
	}
	cobraHelp := (&cobra.Command{}).HelpFunc()
	command.SetHelpFunc(func(asked *cobra.Command, args []string) {
		// The commands that cobra supplies inherit this function from the root.
		if asked != command {
			cobraHelp(asked, args)
			return
		}
		short := !command.HasParent() && !command.Flags().Changed("help-all")
		helpWriter{Writer: command.OutOrStdout(), short: short}.page(command, sections)
	})
}

// A helpWriter prints help pages. Package internal/manual parses what it prints.
type helpWriter struct {
	io.Writer
	// short leaves out the advanced sections, and explains only the everyday options.
	short bool
}

func (w helpWriter) page(command *cobra.Command, sections []section) {
	fmt.Fprintf(w, "%s.\n\nUsage: %s\n\nExamples:\n%s\n", command.Short, command.UseLine(), command.Example)
	if command.Long != "" {
		fmt.Fprintf(w, "\n%s\n", command.Long)
	}
	if command.HasAvailableSubCommands() {
		w.commands(command)
	}
	for _, s := range sections {
		if !w.short || !s.advanced {
			w.options(s)
		}
	}
	if !command.HasParent() {
		w.groups()
		fmt.Fprint(w, helpFooter)
	}
}

func (w helpWriter) commands(parent *cobra.Command) {
	fmt.Fprint(w, "\nCommands:\n")
	for _, command := range parent.Commands() {
		if command.IsAvailableCommand() {
			w.row(command.Name(), command.Short)
		}
	}
}

func (w helpWriter) options(s section) {
	fmt.Fprintf(w, "\n%s:\n", s.title)
	var unexplained []string
	s.VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden:
		case w.short && !slices.Contains(everydayOptions, flag.Name):
			unexplained = append(unexplained, spelled(flag))
		default:
			w.row(synopsis(flag), flag.Usage)
		}
	})
	w.names(unexplained)
}

func (w helpWriter) groups() {
	fmt.Fprint(w, "\nGroups:\n")
	var unexplained []string
	for _, kind := range group.Kinds() {
		term := strings.TrimSpace(kind.Name + " " + kind.Argument)
		if w.short {
			unexplained = append(unexplained, term)
		} else {
			w.row(term, kind.Help)
		}
	}
	w.names(unexplained)
}

// names prints a list with commas, wrapped at helpWidth.
func (w helpWriter) names(names []string) {
	for len(names) > 0 {
		line := "  " + names[0]
		names = names[1:]
		for len(names) > 0 && len(line)+len(names[0]) < helpWidth {
			line += ", " + names[0]
			names = names[1:]
		}
		fmt.Fprintln(w, line)
	}
}

// row leaves at least two spaces after the term, which is how internal/manual finds its end.
func (w helpWriter) row(term, meaning string) {
	fmt.Fprintf(w, "  %-22s  %s\n", term, meaning)
}

// synopsis returns a flag's names and its value, as in "-r, --read PATH".
func synopsis(flag *pflag.Flag) string {
	names := spelled(flag)
	if flag.Shorthand != "" {
		names += ", --" + flag.Name
	}
	if flag.NoOptDefVal == "" {
		return names + " " + strings.ToUpper(flag.Value.Type())
	}
	if optional, ok := flag.Value.(*value); ok {
		return names + "[=" + optional.placeholder + "]"
	}
	return names
}

// spelled returns a flag's name as the manual writes it. Three long names have one dash, as in SplitCap.
func spelled(flag *pflag.Flag) string {
	switch {
	case flag.Shorthand != "":
		return "-" + flag.Shorthand
	case flag.Name == "ip" || flag.Name == "port" || flag.Name == "recursive":
		return "-" + flag.Name
	}
	return "--" + flag.Name
}
