package dataset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
)

// A LabelSource is where labels come from.
type LabelSource uint8

// The sources.
const (
	byFolder LabelSource = iota
	ByFile
	byName
	ByTruth
)

// ParseLabelSource takes any text that is no keyword for the path of a truth file.
func ParseLabelSource(text string) (LabelSource, error) {
	if chosen, err := units.Choose(cmp.Or(text, "folder"), "folder", "file", "name"); err == nil {
		return LabelSource(chosen), nil
	}
	if _, err := os.Stat(text); err != nil && !strings.ContainsAny(text, `./\`) {
		return 0, fmt.Errorf("%q names no file; use folder, file, name, or the path of a truth file", text)
	}
	return ByTruth, nil
}

// Labels give sessions their classes.
type Labels struct {
	Source LabelSource
	// Truth is the table of ByTruth, and TruthPath its file.
	Truth     *Truth
	TruthPath string
	// Default is the label of a session that nothing else labels. If it is empty, that session has no row.
	Default string

	// sessions counts those that were looked up in Truth. first and last are their
	// earliest and latest start, and found has the labels that they got.
	first, last pcapio.Time
	sessions    uint64
	found       map[string]bool
}

// A File is one of a capture's inputs.
type File struct {
	Path string
	// Folder is where it lies below the directory that was named, with slashes. It may be empty.
	Folder string
}

// ofFiles returns the label of each file by its path, if labels go by files.
func (l *Labels) ofFiles(files []File) map[string]string {
	labels := map[string]string{}
	for _, file := range files {
		switch {
		case l.Source == byFolder && file.Folder != "":
			labels[file.Path] = file.Folder
		case l.Source > ByFile:
		case file.Path == "-":
			labels[file.Path] = cmp.Or(l.Default, "stdin")
		default:
			labels[file.Path] = stem(file.Path)
		}
	}
	return labels
}

// stem returns a file's name without its extension and that of its compression.
func stem(path string) string {
	name := filepath.Base(path)
	if _, err := units.Choose(filepath.Ext(name), ".gz", ".zst", ".xz", ".bz2", ".lz4"); err == nil {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return cmp.Or(strings.TrimSuffix(name, filepath.Ext(name)), filepath.Base(path))
}

// of returns the label of a session, or "" if it has none.
func (l *Labels) of(row *report.Row, ofFiles map[string]string) string {
	switch l.Source {
	case byName:
		return cmp.Or(row.Names.First(), l.Default)
	case ByTruth:
		return cmp.Or(l.lookUp(row), l.Default)
	}
	return ofFiles[row.Origin.Input]
}

func (l *Labels) lookUp(row *report.Row) string {
	l.sessions++
	if l.sessions == 1 {
		l.first, l.last = row.First, row.First
		l.found = map[string]bool{}
	}
	if row.First.Compare(l.first) < 0 {
		l.first = row.First
	} else if row.First.Compare(l.last) > 0 {
		l.last = row.First
	}
	label := l.Truth.label(row.Flow, row.First)
	if label != "" {
		l.found[label] = true
	}
	return label
}

// remark warns of a truth file that seems not to be about these captures, as when its zone is wrong.
func (l *Labels) remark(ctx context.Context) {
	if l.sessions == 0 {
		return
	}
	var unused []string
	for _, label := range l.Truth.allLabels() {
		if !l.found[label] {
			unused = append(unused, label)
		}
	}
	if len(l.found) > 0 {
		if unused != nil {
			notice.Note(ctx, fmt.Sprintf("%s: no session has the label %s", l.TruthPath, listSome(unused)))
		}
		return
	}
	hint := "check its addresses and ports"
	if first, last, timed := l.Truth.timeSpan(); timed {
		spell := func(t pcapio.Time) string { return time.Unix(t.Seconds, 0).UTC().Format(time.DateTime) }
		hint = fmt.Sprintf("in UTC, its times go from %s to %s, and the sessions begin from %s to %s",
			first.Format(time.DateTime), last.Format(time.DateTime), spell(l.first), spell(l.last))
	}
	notice.Warn(ctx, fmt.Sprintf("%s labels none of the %s; %s", l.TruthPath, units.Counted(l.sessions, "session"), hint))
}
