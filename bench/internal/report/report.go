// Package report holds the results of a benchmark run as plain data, and presents them:
// as lines for a terminal, and as a directory of JSON, HTML, Markdown and SVG with checksums.
//
// Names and messages come from users' files and other tools, so every format escapes them.
// The functions only read the run that they are given.
package report

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// Write puts the run's reports in a directory, in place of any earlier ones.
func Write(directory string, run *Run) error {
	data, err := json.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	page, err := renderHTML(run)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(directory, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, file := range []struct{ name, text string }{
		{"headline.svg", headlineChart(run)},
		{"report.html", page},
		{"results.json", string(data) + "\n"},
		{"results.md", renderMarkdown(run)},
	} {
		if err := os.WriteFile(filepath.Join(directory, file.name), []byte(file.text), 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256([]byte(file.text)), file.name)
	}
	return os.WriteFile(filepath.Join(directory, "SHA256SUMS"), sums, 0o644)
}

// Read loads a results.json.
func Read(path string) (*Run, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	run := new(Run)
	if err := json.Unmarshal(data, run); err != nil || run.Date.IsZero() {
		return nil, fmt.Errorf("%s is not the results.json of an earlier run", path)
	}
	return run, nil
}
