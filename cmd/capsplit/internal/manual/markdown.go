package manual

import (
	"fmt"
	"strings"
)

const markdownPreface = "# Options\n\n" +
	"`make docs` generates this page from `capsplit --help-all` and `capsplit COMMAND --help`.\n" +
	"[filters.md](filters.md) describes selections, and how to write sizes, counts and durations.\n"

// Markdown returns the reference of all the pages.
func Markdown(pages []Page) string {
	var out strings.Builder
	prose := strings.NewReplacer(`\`, `\\`, "|", `\|`, "*", `\*`, "<", `\<`)
	out.WriteString(markdownPreface)
	for _, page := range pages {
		fmt.Fprintf(&out, "\n## %s\n\n%s.\n\nUsage: `%s`\n", page.command, prose.Replace(page.purpose), page.usage)
		fmt.Fprintf(&out, "\n```text\n%s\n```\n", strings.Join(page.examples, "\n"))
		for _, remark := range page.remarks {
			fmt.Fprintf(&out, "\n%s\n", prose.Replace(remark))
		}
		for _, t := range page.tables {
			fmt.Fprintf(&out, "\n### %s\n\n| Name | Meaning |\n|---|---|\n", t.title)
			for _, r := range t.rows {
				fmt.Fprintf(&out, "| `%s` | %s |\n", strings.ReplaceAll(r.term, "|", `\|`), prose.Replace(r.meaning))
			}
		}
	}
	return out.String()
}
