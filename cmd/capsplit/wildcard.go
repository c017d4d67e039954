package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// checkWildcard catches `-w day/*.pcap`. The shell makes the first capture the
// output and the others its inputs, so the first would be lost.
func (c *commandLine) checkWildcard() error {
	if c.file == "" || c.options.Delete || c.options.Append {
		return nil
	}
	for i := 0; i+2 < len(c.words); i++ {
		flag, value, next := c.words[i], c.words[i+1], c.words[i+2]
		if (flag == "-w" || flag == "--write") && value == c.file && slices.Contains(c.paths, next) && couldMatchOnePattern(value, next) {
			return fmt.Errorf("-w would replace %s, which looks like the first match of a wildcard, before %s; "+
				"name a new file after -w, or give -d to replace this one", value, next)
		}
	}
	return nil
}

// couldMatchOnePattern reports whether a shell could have listed two paths in this
// order. They must exist and differ in one element, as in day/*.pcap or */eth0.pcap.
func couldMatchOnePattern(first, second string) bool {
	info, firstErr := os.Stat(first)
	_, secondErr := os.Stat(second)
	a, b := strings.Split(filepath.ToSlash(first), "/"), strings.Split(filepath.ToSlash(second), "/")
	if firstErr != nil || secondErr != nil || !info.Mode().IsRegular() || len(a) != len(b) {
		return false
	}
	differences := 0
	for i := range a {
		if a[i] != b[i] {
			differences++
		}
	}
	// The order depends on the shell's locale, and most locales pass over case and punctuation.
	return differences == 1 && (first < second || strings.ToLower(first) < strings.ToLower(second) || lettersAndDigits(first) <= lettersAndDigits(second))
}

func lettersAndDigits(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
