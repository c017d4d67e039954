package match

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

// matches reads data in pieces, with a table so small that it is often forgotten.
func matches(patterns []Pattern, data string, size int) bool {
	var s state
	a := newAutomaton(compile(patterns), 1000, func(yield func(*state) bool) { yield(&s) })
	for piece := range slices.Chunk([]byte(data), size) {
		s = a.read(s, piece)
	}
	return a.matchesAtEnd(s)
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	atoms := []string{"a", "b", "ab", "aab", " ", `\n`, ".", "[^a]", "(a|b )", "a*", "b+", ".{3}", "(?:ba)?", `\b`, `\B`, "^", "$", "(?m:^)", "(?m:$)", "(?i:A)", "(?i:Ab)", "[ac]"}
	testcap.CheckProperty(t, func(t *rapid.T) {
		var patterns []Pattern
		var expressions []string
		for _, parts := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(atoms), 1, 5), 1, 2).Draw(t, "expressions") {
			pattern, err := RegexPattern(strings.Join(parts, ""))
			if err != nil {
				t.Fatal(err)
			}
			patterns, expressions = append(patterns, pattern), append(expressions, strings.Join(parts, ""))
		}
		oracle := regexp.MustCompile(strings.Join(expressions, "|"))
		for range 20 {
			data := rapid.StringOfN(rapid.RuneFrom([]rune("aabAB \nc")), 1, 60, -1).Draw(t, "data")
			if got := matches(patterns, data, rapid.IntRange(1, 60).Draw(t, "size")); got != oracle.MatchString(data) {
				t.Fatalf("%q in %q: got %v", oracle, data, got)
			}
		}
	})
}

func TestPrefixIsFoundAtEveryPlace(t *testing.T) {
	for expression, text := range map[string]string{
		"(?i)user-agent: [a-z]": "USER-agent: X", `\bcookie`: "cookie", `\xff\x00`: "\xff\x00", "x": "x",
		strings.Repeat("ab", maxPrefixBytes): strings.Repeat("ab", maxPrefixBytes),
	} {
		pattern, err := RegexPattern(expression)
		if err != nil {
			t.Fatal(err)
		}
		for before := range 3 * prefixStep {
			for after := range 2 * prefixStep {
				around := func(middle string) string { return strings.Repeat(" ", before) + middle + strings.Repeat(" ", after) }
				if !matches([]Pattern{pattern}, around(text), 1000) || matches([]Pattern{pattern}, around(text[:len(text)-1]), 1000) {
					t.Fatalf("%q is wrong on %q", expression, around(text))
				}
			}
		}
	}
}

func TestPatternsAreBytes(t *testing.T) {
	for _, c := range []struct {
		parse       func(string) (Pattern, error)
		text        string
		with, lacks string
	}{
		{TextPattern, `\x00\xFFa.`, "-\x00\xffa.-", "\x00\u00ffa."},
		{TextPattern, `a\r\n\t\\x\Windows\`, "a\r\n\t\\x\\Windows\\", "a"},
		{TextPattern, "é", "café", "caf\xe9"},
		{RegexPattern, `\xff[\x80-\xfe]{2}`, "\xff\x80\xfe", "\u00ff\u0080\u00fe"},
		{RegexPattern, `caf..$`, "café", "cafe"},
		{RegexPattern, `(?s)begin.*end`, "begin" + strings.Repeat("\n\xff", 1<<16) + "end", "end begin"},
	} {
		pattern, err := c.parse(c.text)
		if err != nil || !matches([]Pattern{pattern}, c.with, 3) || matches([]Pattern{pattern}, c.lacks, 3) {
			t.Errorf("%s is read wrongly (%v)", c.text, err)
		}
	}
	for _, wrong := range []string{"", `\x`, `\x1`, `a\xzz`} {
		if _, err := TextPattern(wrong); err == nil {
			t.Errorf("the text %q was accepted", wrong)
		}
	}
	for _, wrong := range []string{"", `(`, `a(?=b)`} {
		if _, err := RegexPattern(wrong); err == nil {
			t.Errorf("the expression %q was accepted", wrong)
		}
	}
}

func FuzzRegex(f *testing.F) {
	f.Add(`(?i)a.{2}\bb$|^c+`, "xAyy b", uint8(2))
	f.Fuzz(func(t *testing.T, expression, data string, size uint8) {
		isASCII := !strings.ContainsFunc(expression+data, func(r rune) bool { return r > 127 })
		pattern, err := RegexPattern(expression)
		if err != nil || data == "" || len(expression) > 40 {
			return
		}
		got := matches([]Pattern{pattern}, data, int(size)+1)
		if isASCII && got != regexp.MustCompile(expression).MatchString(data) {
			t.Errorf("%q in %q: got %v", expression, data, got)
		}
	})
}
