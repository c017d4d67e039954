package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/split/group"
)

// isSplitCap reports whether the program was started under SplitCap's name.
func isSplitCap(program string) bool {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(program)), ".exe") == "splitcap"
}

// splitCapLetters are the short options that SplitCap takes in either case.
const splitCapLetters = "rosydzpb"

// respell turns SplitCap's spellings into those that the flag parser knows: any
// letter case, long names after one dash, and "-s seconds 60". It never touches
// a flag's value or what follows "--".
func respell(root *cobra.Command, args []string) []string {
	known, out := knownFlags{root.Flags()}, []string{}
	for _, command := range root.Commands() {
		known = append(known, command.Flags())
	}
	for len(args) > 0 && args[0] != "--" {
		word, flag, value, attached := respellWord(known, args[0])
		out, args = append(out, word), args[1:]
		if flag == nil {
			continue
		}
		if !attached && len(args) > 0 {
			value = args[0]
			out, args = append(out, value), args[1:]
		}
		if flag.Name == "group" && lacksValue(value) && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
			out[len(out)-1], args = out[len(out)-1]+"="+args[0], args[1:]
		}
	}
	return append(out, args...)
}

// knownFlags are the flags of all commands.
type knownFlags []*pflag.FlagSet

// first returns the first flag that some way of looking finds, or nil.
func (k knownFlags) first(lookUp func(*pflag.FlagSet, string) *pflag.Flag, name string) *pflag.Flag {
	for _, flags := range k {
		if flag := lookUp(flags, name); flag != nil {
			return flag
		}
	}
	return nil
}

// respellWord respells one word. If that is a flag with a value, it also returns
// the flag, and the value if the word holds it.
func respellWord(known knownFlags, word string) (respelled string, flag *pflag.Flag, value string, attached bool) {
	if word == "-?" || word == "/?" { // how Windows programs are asked for help
		return "--help", nil, "", false
	}
	if len(word) < 2 || word[0] != '-' {
		return word, nil, "", false
	}
	name, value, attached := strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	lower := strings.ToLower(name)
	flag = known.first((*pflag.FlagSet).Lookup, lower)
	if flag != nil || lower == "help" || lower == "version" {
		respelled = "--" + lower
		if attached {
			respelled += "=" + value
		}
		return respelled, takingValue(flag), value, attached
	}
	if word[1] == '-' {
		return word, nil, "", false
	}
	if len(name) == 1 && strings.Contains(splitCapLetters, lower) {
		word = "-" + lower + word[2:]
	}
	for i := 1; i < len(word); i++ {
		flag = takingValue(known.first((*pflag.FlagSet).ShorthandLookup, word[i:i+1]))
		if flag != nil {
			return word, flag, strings.TrimPrefix(word[i+1:], "="), i+1 < len(word)
		}
	}
	return word, nil, "", false
}

func takingValue(flag *pflag.Flag) *pflag.Flag {
	if flag == nil || flag.NoOptDefVal != "" {
		return nil
	}
	return flag
}

// lacksValue reports whether text is the bare name of a group that needs a value.
func lacksValue(text string) bool {
	for _, kind := range group.Kinds() {
		if strings.EqualFold(text, kind.Name) {
			return kind.Argument != ""
		}
	}
	return false
}
