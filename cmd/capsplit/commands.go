package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// commands make the program's commands. A file adds its own in an init function.
var commands []func(*commandLine) *cobra.Command

// isPlainSplit reports whether a line surely has no use for the commands. It then
// has only a split's options with their values, and file names with an extension.
func isPlainSplit(options *pflag.FlagSet, args []string) bool {
	for i := 0; i < len(args); i++ {
		name, isOption := strings.CutPrefix(args[i], "-")
		option := options.Lookup(strings.TrimPrefix(name, "-"))
		if len(name) == 1 {
			option = options.ShorthandLookup(name)
		}
		switch {
		case !isOption && filepath.Ext(name) != "":
		case !isOption || option == nil || option.Name == "help-all":
			return false
		case takingValue(option) != nil:
			i++
		}
	}
	return len(args) > 0
}

// ownOption is the key of an annotation that marks a command as younger than the
// first release, where its name was that of an input. The value is an option of
// the command's own, as a user could add it to any line.
const ownOption = "own option"

// yieldToInput takes such a command away if a file or folder has its name and the
// line has none of its own options.
func (a *app) yieldToInput(root *cobra.Command, words []string) {
	command, _, err := root.Find(words)
	if err != nil || command.Annotations[ownOption] == "" {
		return
	}
	name := command.Name()
	if _, err := os.Lstat(name); err != nil {
		return
	}
	for _, word := range words {
		long, _, _ := strings.Cut(strings.TrimPrefix(word, "--"), "=")
		own := strings.HasPrefix(word, "--") && command.Flags().Lookup(long) != nil && root.Flags().Lookup(long) == nil
		if own || word == "--help" || word == "-h" {
			return
		}
	}
	root.RemoveCommand(command)
	a.console.Note(fmt.Sprintf("%s exists here, so it is taken as an input; for the command of that name, give one of its own options, such as %s", name, command.Annotations[ownOption]))
}

// otherNames are words that other programs have for what capsplit does.
var otherNames = map[string]string{
	"ls": "list", "flows": "list", "sessions": "list", "stat": "info", "stats": "info", "show": "info", "capinfos": "info",
	"check": "verify", "repair": "recover", "version": "--version", "merge": "--merge", "archive": "--archive FILE", "store": "--archive FILE",
	"extract": "-w FILE", "filter": "-f EXPR", "split": "-o DIR",
}

// checkCommandWords catches a command that is misspelled or out of place. It would
// pass for a missing input, and the other inputs would be split.
func checkCommandWords(root *cobra.Command, args []string) error {
	for _, word := range args {
		if _, err := os.Lstat(word); err == nil || strings.ContainsAny(word, `./\`) {
			continue
		}
		switch meant := commandLike(root, strings.ToLower(word)); {
		case meant == word:
			return fmt.Errorf("%q names no file; as a command, it must come first: capsplit %s ...", word, meant) //nolint:revive,staticcheck // the dots stand for the rest of the line
		case strings.HasPrefix(meant, "-"):
			return fmt.Errorf("%q is neither a file nor a command; leave it out, and use %s", word, meant)
		case meant != "":
			return fmt.Errorf("%q is neither a file nor a command; did you mean 'capsplit %s'?", word, meant)
		}
	}
	return nil
}

// commandLike returns the command or option that a word most likely stands for, or "".
func commandLike(root *cobra.Command, word string) (meant string) {
	meant = otherNames[word]
	if meant != "" {
		return meant
	}
	least := 3
	for _, command := range root.Commands() {
		name := command.Name()
		distance := editDistance(word, name)
		if len(word) >= 3 && strings.HasPrefix(name, word) {
			distance = min(distance, 1)
		}
		if !command.Hidden && distance < least && distance <= len(name)/3 {
			least, meant = distance, name
		}
	}
	return meant
}

// editDistance counts the letters that must be added, dropped, changed, or
// swapped with a neighbour to make a into b.
func editDistance(a, b string) int {
	var older, old, row []int
	for i := range len(a) + 1 {
		older, old, row = old, row, make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				row[j] = 1 + min(older[j-2], old[j], row[j-1])
			default:
				row[j] = 1 + min(old[j-1], old[j], row[j-1])
			}
		}
	}
	return row[len(b)]
}
