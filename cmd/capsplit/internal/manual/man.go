package manual

import (
	"fmt"
	"strings"
)

// Man returns a man page for each command, keyed by its file name.
func Man(pages []Page, version string) map[string]string {
	files := map[string]string{}
	for _, page := range pages {
		var out strings.Builder
		page.writeMan(&out, version)
		out.WriteString(".SH SEE ALSO\n")
		for _, other := range pages {
			if other.command != page.command {
				fmt.Fprintf(&out, ".BR %s (1),\n", roff(other.manName()))
			}
		}
		out.WriteString(".BR tcpdump (1)\n.PP\nThe manual is in /usr/share/doc/capsplit.\n")
		files[page.manName()+".1"] = out.String()
	}
	return files
}

func (p Page) manName() string { return strings.ReplaceAll(p.command, " ", "-") }

func (p Page) writeMan(out *strings.Builder, version string) {
	fmt.Fprintf(out, ".TH %s 1 \"\" \"capsplit %s\" \"User Commands\"\n.nh\n.ad l\n", strings.ToUpper(p.manName()), version)
	fmt.Fprintf(out, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n%s\n", p.manName(), roff(p.purpose), roff(p.usage))
	fmt.Fprintf(out, ".SH DESCRIPTION\n%s.\n", roff(p.purpose))
	for _, remark := range p.remarks {
		fmt.Fprintf(out, ".PP\n%s\n", roff(remark))
	}
	for _, t := range append(p.tables, parseTable("Examples", p.examples)) {
		title, aside, _ := strings.Cut(t.title, " (")
		fmt.Fprintf(out, ".SH %s\n", roff(strings.ToUpper(title)))
		if aside != "" {
			fmt.Fprintf(out, "(%s\n", roff(aside))
		}
		for _, r := range t.rows {
			fmt.Fprintf(out, ".TP\n\\fB%s\\fR\n%s\n", roff(r.term), roff(r.meaning))
		}
	}
}

// roff escapes a line, so that roff prints it as it is and a reader can paste it into a shell.
func roff(line string) string {
	line = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace(line)
	if strings.HasPrefix(line, ".") {
		return `\&` + line
	}
	return line
}
