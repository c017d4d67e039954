package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/capsplit/capsplit/internal/testcap"
)

const repository = "../.."

// A page is one file of the manual, taken apart at its fences.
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

func readPage(t *testing.T, path string) page {
	t.Helper()
	p, fenced := page{path: path}, false
	for line := range strings.Lines(string(testcap.FileBytes(t, path))) {
		line = strings.TrimRight(line, "\r\n")
		switch language, fence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case fence && fenced:
			fenced = false
		case fence:
			fenced, p.blocks = true, append(p.blocks, block{language: language})
		case fenced:
			last := &p.blocks[len(p.blocks)-1]
			last.lines = append(last.lines, line)
		default:
			p.prose = append(p.prose, line)
		}
	}
	return p
}

// forEachPage runs a subtest on the README and on each page under docs.
func forEachPage(t *testing.T, test func(*testing.T, page)) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(repository, "*.md"))
	docs, _ := filepath.Glob(filepath.Join(repository, "docs", "*.md"))
	if len(docs) == 0 {
		t.Fatal("there is no manual")
	}
	for _, path := range append(paths, docs...) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			test(t, readPage(t, path))
		})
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
