// Package manual turns capsplit's help pages into the option reference and the
// man pages. It parses what --help prints, so the three cannot disagree and the
// program need not link this package. It keeps no state.
package manual

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// A Page is the help of one command.
type Page struct {
	command  string // such as "capsplit list"
	purpose  string
	usage    string
	examples []string
	remarks  []string
	tables   []table
}

// A table is a titled list of options, commands or groups.
type table struct {
	title string
	rows  []row
}

type row struct{ term, meaning string }

// Read asks a program for its help and for that of its commands. The program's
// own page comes first.
func Read(program ...string) ([]Page, error) {
	root, err := readPage(program, "--help-all")
	if err != nil {
		return nil, err
	}
	pages := []Page{root}
	for _, name := range root.subcommands() {
		page, err := readPage(slices.Concat(program, []string{name}), "--help")
		if err != nil {
			return nil, err
		}
		pages = append(pages, page)
	}
	return pages, nil
}

// subcommands leaves out the command that cobra supplies, whose help has another form.
func (p Page) subcommands() (names []string) {
	for _, t := range p.tables {
		for _, r := range t.rows {
			if t.title == "Commands" && r.term != "completion" {
				names = append(names, r.term)
			}
		}
	}
	return names
}

func readPage(words []string, flag string) (Page, error) {
	command := exec.Command(words[0], slices.Concat(words[1:], []string{flag})...)
	command.Stderr = os.Stderr
	help, err := command.Output()
	var page Page
	if err == nil {
		page, err = parse(string(help))
	}
	if err != nil {
		return Page{}, fmt.Errorf("%s: %w", command, err)
	}
	return page, nil
}

// parse reads a purpose, a usage line, and then paragraphs in any order.
func parse(help string) (Page, error) {
	paragraphs := strings.Split(strings.TrimSpace(help), "\n\n")
	if len(paragraphs) < 2 || !strings.HasPrefix(paragraphs[1], "Usage: ") {
		return Page{}, fmt.Errorf("no usage line follows %q", paragraphs[0])
	}
	page := Page{purpose: strings.TrimSuffix(paragraphs[0], "."), usage: strings.TrimPrefix(paragraphs[1], "Usage: ")}
	page.command = commandOf(page.usage)
	for _, paragraph := range paragraphs[2:] {
		heading, body, titled := strings.Cut(paragraph, ":\n  ")
		lines := strings.Split(body, "\n  ")
		switch {
		case !titled:
			page.remarks = append(page.remarks, strings.Split(paragraph, "\n")...)
		case heading == "Examples":
			page.examples = lines
		default:
			page.tables = append(page.tables, parseTable(heading, lines))
		}
	}
	return page, nil
}

// commandOf returns the words of a usage line that come before any argument.
func commandOf(usage string) string {
	end := strings.IndexFunc(usage+"[", func(r rune) bool { return r != ' ' && (r < 'a' || r > 'z') })
	return strings.TrimSpace(usage[:end])
}

func parseTable(title string, lines []string) table {
	t := table{title: title}
	for _, line := range lines {
		term, meaning, _ := strings.Cut(line, "  ")
		t.rows = append(t.rows, row{term, strings.TrimSpace(meaning)})
	}
	return t
}
