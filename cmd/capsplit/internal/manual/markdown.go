package manual

import (
	"fmt"
	"slices"
	"strings"
)

const markdownPreface = "# Options\n\n" +
	"`make docs` generates this page from `capsplit --help-all` and `capsplit COMMAND --help`.\n" +
	"[Finding traffic](finding.md#times-sizes-and-counts) says how to write times, sizes and counts.\n"

var escapeMarkdown = strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`).Replace

// Markdown returns the option reference. It explains each option once, and only
// names it under the later commands in which it means the same.
func Markdown(pages []Page) string {
	var ref reference
	ref.WriteString(markdownPreface)
	for _, page := range pages {
		ref.writePage(page)
	}
	return ref.String()
}

// A reference is the Markdown so far, with the tables that it has explained.
type reference struct {
	strings.Builder
	explained []table
}

func (ref *reference) writePage(page Page) {
	fmt.Fprintf(ref, "\n## %s\n\n%s.\n\nUsage: `%s`\n", page.command, escapeMarkdown(page.purpose), page.usage)
	if len(page.remarks) > 0 {
		fmt.Fprintf(ref, "\n%s\n", escapeMarkdown(strings.Join(page.remarks, "\n")))
	}
	var repeated []string
	for _, t := range page.tables {
		switch {
		case t.title == "Commands": // each has a heading of its own
		case ref.hasTable(t):
			title, _, _ := strings.Cut(t.title, " (")
			repeated = append(repeated, "all under “"+title+"”")
		default:
			repeated = append(repeated, ref.writeTable(t)...)
		}
	}
	if len(repeated) > 0 {
		fmt.Fprintf(ref, "\nIt takes these options from above: %s.\n", strings.Join(repeated, ", "))
	}
}

// writeTable explains the rows that are new, and returns the names of the others.
func (ref *reference) writeTable(t table) (repeated []string) {
	var rows strings.Builder
	for _, r := range t.rows {
		if ref.hasRow(r) {
			repeated = append(repeated, "`"+r.name()+"`")
		} else {
			fmt.Fprintf(&rows, "| `%s` | %s |\n", strings.ReplaceAll(r.term, "|", `\|`), escapeMarkdown(r.meaning))
		}
	}
	if rows.Len() > 0 {
		fmt.Fprintf(ref, "\n### %s\n\n| Name | Meaning |\n|---|---|\n%s", t.title, &rows)
		ref.explained = append(ref.explained, t)
	}
	return repeated
}

func (ref *reference) hasTable(t table) bool {
	return slices.ContainsFunc(ref.explained, func(earlier table) bool {
		return earlier.title == t.title && slices.Equal(earlier.rows, t.rows)
	})
}

func (ref *reference) hasRow(r row) bool {
	return slices.ContainsFunc(ref.explained, func(earlier table) bool { return slices.Contains(earlier.rows, r) })
}

// name returns the first spelling of an option, without its value.
func (r row) name() string {
	return r.term[:strings.IndexAny(r.term+" ", ", [")]
}
