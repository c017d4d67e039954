package dataset

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset/truth"
	"github.com/capsplit/capsplit/internal/report"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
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
	// Truth is the table of ByTruth, and TruthPaths are its files.
	Truth      *truth.Table
	TruthPaths []string
	// Default is the label of a session that nothing else labels. If it is empty, that session has no row.
	Default string

	counts TruthCounts
}

// A File is one of a capture's inputs.
type File struct {
	Path string
	// Folder is where it lies below the directory that was named, with slashes. It may be empty.
	Folder string
}

// ofFiles begins an input. It returns the label of each file by its path, if labels go by files.
func (l *Labels) ofFiles(files []File) map[string]string {
	if l.Truth != nil {
		l.Truth.BeginInput()
	}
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

// of returns the label of a session, or "" if it has none. It reports a conflict if equal rows give it different ones.
func (l *Labels) of(row *report.Row, ofFiles map[string]string) (label string, isConflict bool) {
	switch l.Source {
	case byName:
		return cmp.Or(row.Names.First(), l.Default), false
	case ByTruth:
		return l.lookUp(row)
	}
	return ofFiles[row.Origin.Input], false
}

func (l *Labels) lookUp(row *report.Row) (label string, isConflict bool) {
	label, isConflict = l.Truth.Label(&truth.Session{
		Flow: row.Flow, First: row.First, Last: row.Last, Generation: row.Generation,
		HasSYN: row.ToServer.Packets > 0 && row.TCPFlags&dissect.SYN != 0,
	})
	switch {
	case isConflict:
		l.counts.Conflicting++
	case label != "":
		l.counts.ByRow++
	case l.Default != "":
		l.counts.ByDefault++
		label = l.Default
	default:
		l.counts.Unlabelled++
	}
	return label, isConflict
}

// remark warns of truth files that seem not to be about these captures.
func (l *Labels) remark(ctx context.Context) {
	if l.Truth != nil {
		l.Truth.Remark(ctx)
	}
}
