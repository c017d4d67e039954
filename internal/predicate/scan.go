package predicate

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

type tokenKind uint8

// The kinds up to symbol are in the order of the groups of tokenPattern.
const (
	quoted tokenKind = iota + 1
	word
	symbol
	end
)

// A token is a word, a quoted text or a symbol. Its place is in bytes.
type token struct {
	kind tokenKind
	// text is as it was typed, without any quotes.
	text       string
	start, end int
}

// tokenPattern also takes the quotes, spaces and signs that word processors put in.
var tokenPattern = sync.OnceValue(func() *regexp.Regexp {
	const (
		blank       = `\s\v\x{85}\pZ\x{feff}\x{200b}`
		quotedText  = `"[^"]*"|'[^']*'|[“”„][^“”]*[“”]|[‘’‚][^‘’]*[‘’]|«[^»]*»`
		communityID = `1:[\w+/\\]{27,}=`
		ipv6        = `\[[[:xdigit:].]*:[[:xdigit:].:]*\](?:/\d+)?`
		letter      = `[^` + blank + `"'“”„‘’‚«»()\[\]{},=!<>≠≤≥&|~]`
	)
	return regexp.MustCompile(`(` + quotedText + `)|(` + communityID + `|` + ipv6 + `|` + letter + `+)|([=!<>]=|<>|&&|\|\||[^` + blank + `])`)
})

// scan returns the tokens of an expression. The last is of the kind end.
func scan(text string) (tokens []token) {
	for _, at := range tokenPattern().FindAllStringSubmatchIndex(text, -1) {
		t := token{kind: quoted, text: text[at[0]:at[1]], start: at[0], end: at[1]}
		for at[2*t.kind] < 0 {
			t.kind++
		}
		if t.kind == quoted {
			_, opening := utf8.DecodeRuneInString(t.text)
			_, closing := utf8.DecodeLastRuneInString(t.text)
			t.text = t.text[opening : len(t.text)-closing]
		}
		tokens = append(tokens, t)
	}
	return append(tokens, token{kind: end, start: len(text), end: len(text)})
}

// keyword returns the usual spelling of a token that is part of the language, and "" for a value or a column.
func (t token) keyword() string {
	if t.kind == quoted {
		return ""
	}
	switch lower := strings.ToLower(t.text); lower {
	case "and", "&&":
		return "and"
	case "or", "||":
		return "or"
	case "not", "!":
		return "not"
	case "in", "is":
		return lower
	case "=", "eq":
		return "=="
	case "<>", "≠", "ne":
		return "!="
	case "lt":
		return "<"
	case "≤", "le":
		return "<="
	case "gt":
		return ">"
	case "≥", "ge":
		return ">="
	}
	if t.kind == symbol {
		return t.text
	}
	return ""
}

func (t token) isValue() bool { return t.kind != end && t.keyword() == "" }

// meansEmpty reports whether a value stands for an empty cell. JSON shows one as null, and the table as a dash.
func (t token) meansEmpty() bool {
	lower := strings.ToLower(t.text)
	return lower == "" || t.kind == word && (lower == "empty" || lower == "null" || lower == "-")
}

// closingBracket returns the bracket that closes a token, or "" if that opens none.
func (t token) closingBracket() string {
	return map[string]string{"(": ")", "[": "]", "{": "}"}[t.keyword()]
}
