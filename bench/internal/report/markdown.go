package report

import (
	"fmt"
	"strings"
)

// renderMarkdown gives sections that are ready to be pasted into a page of documentation.
func renderMarkdown(run *Run) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s\n\n    %s\n\n", escapeMarkdown(setup(run)), withoutControls(run.Command))
	for _, line := range Summary(run) {
		fmt.Fprintf(&page, "- %s\n", escapeMarkdown(line))
	}
	if len(run.Scenarios) > 0 {
		fmt.Fprintf(&page, "\n%s %s\n", escapeMarkdown(method(run)), sideBySideKey)
	}
	for _, t := range []table{everyday(run), sideBySide(run), yardsticks(run), faults(run), versions(run)} {
		t.writeMarkdown(&page)
	}
	return page.String()
}

func setup(run *Run) string {
	return fmt.Sprintf("%s, measured on %s with %s, on %s.", run.Version, run.Date.Format("2006-01-02"), run.Machine, run.FileSystem)
}

func (t table) writeMarkdown(page *strings.Builder) {
	if len(t.Rows) == 0 {
		return
	}
	fmt.Fprintf(page, "\n### %s\n\n| %s |\n", t.Title, strings.Join(t.Head, " | "))
	for _, c := range t.Rows[0] {
		if c.IsNumber() {
			page.WriteString("| ---: ")
		} else {
			page.WriteString("| --- ")
		}
	}
	page.WriteString("|\n")
	for _, row := range t.Rows {
		for _, c := range row {
			text := escapeMarkdown(c.Text)
			if c.Class == lossClass {
				text = "**" + text + "**"
			}
			fmt.Fprintf(page, "| %s ", text)
		}
		page.WriteString("|\n")
	}
}

func escapeMarkdown(text string) string {
	var escaped strings.Builder
	for _, r := range withoutControls(text) {
		if strings.ContainsRune("\\`*[]<>|&~", r) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(r)
	}
	return escaped.String()
}
