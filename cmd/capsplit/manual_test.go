package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/capsplit/capsplit/internal/testcap"
)

const repository = "../.."

// A page is one file of the manual, divided into prose and fenced code.
type page struct {
	path   string
	prose  []string
	blocks []block
}

// A block is fenced code.
type block struct {
	language string
	lines    []string
}

func readPage(t *testing.T, file string) page {
	t.Helper()
	p := page{path: file}
	fenced := false
	for line := range strings.Lines(string(testcap.FileBytes(t, file))) {
		line = strings.TrimRight(line, "\r\n")
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && fenced:
			fenced = false
		case fence:
			fenced = true
			p.blocks = append(p.blocks, block{language: language})
		case fenced:
			last := &p.blocks[len(p.blocks)-1]
			last.lines = append(last.lines, line)
		default:
			p.prose = append(p.prose, line)
		}
	}
	return p
}

// forEachPage runs a subtest on each Markdown file of the project.
func forEachPage(t *testing.T, test func(*testing.T, page)) {
	t.Helper()
	for _, folder := range []string{".", "docs", "docs/developers", "python"} {
		names, err := fs.Glob(os.DirFS(repository), path.Join(folder, "*.md"))
		if len(names) == 0 {
			t.Fatalf("%s has no pages: %v", folder, err)
		}
		for _, name := range names {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, readPage(t, filepath.Join(repository, name)))
			})
		}
	}
}

// anchors returns the page's headings as links spell them.
func (p page) anchors() (anchors []string) {
	for _, line := range p.prose {
		if heading := strings.TrimLeft(line, "#"); heading != line {
			anchors = append(anchors, strings.Map(func(r rune) rune {
				switch {
				case r == ' ':
					return '-'
				case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
					return unicode.ToLower(r)
				}
				return -1
			}, strings.TrimSpace(heading)))
		}
	}
	return anchors
}

func TestManualLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^:#) ]*)(?:#([^)]*))?\)`)
	forEachPage(t, func(t *testing.T, p page) {
		for _, match := range link.FindAllStringSubmatch(strings.Join(p.prose, "\n"), -1) {
			target, anchor := p.path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("a link leads nowhere: %v", err)
			} else if anchor != "" && !slices.Contains(readPage(t, target).anchors(), anchor) {
				t.Errorf("%s has no heading #%s", target, anchor)
			}
		}
	})
}
