package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// commands make the program's commands. A file adds its own in an init function.
var commands []func(*commandLine) *cobra.Command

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
func commandLike(root *cobra.Command, word string) string {
	if meant := otherNames[word]; meant != "" {
		return meant
	}
	// A short word, or one with another first letter, is near to a command by chance, as "host" is to "list".
	for distance := 1; distance <= min(2, len(word)-2); distance++ {
		root.SuggestionsMinimumDistance = distance
		for _, name := range root.SuggestionsFor(word) {
			if name[0] == word[0] {
				return name
			}
		}
	}
	return ""
}
