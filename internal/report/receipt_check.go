package report

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/pcapio/dissect"
)

// IsReceipt reports whether a path is that of a file that begins as a receipt does.
func IsReceipt(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 64)
	n, _ := io.ReadFull(text.NewReader(file), start)
	return bytes.HasPrefix(bytes.TrimSpace(start[:n]), []byte("{"))
}

// A ReceiptFormatError says that a file is not a whole receipt.
type ReceiptFormatError struct {
	Path  string
	Cause error
}

func (e *ReceiptFormatError) Error() string {
	return fmt.Sprintf("%s is not a receipt as --receipt writes it, or is damaged: %v", e.Path, e.Cause)
}

// A MismatchError says that a file is not what its receipt records.
type MismatchError struct{ Path, How string }

func (e *MismatchError) Error() string { return e.Path + " " + e.How }

// A CheckResult is the result of checking one entry.
type CheckResult struct {
	ReceiptEntry
	Input bool
	// Absent says that there is no such file, and Err that it differs or cannot be read.
	Absent bool
	Err    error
}

// CheckReceipt hashes each file that a receipt names, and reports the results in order.
// It returns the exit status that the receipt records.
func CheckReceipt(ctx context.Context, path string, report func(CheckResult)) (exitStatus int, err error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, fsys.Explain("read", path, err)
	}
	defer file.Close()
	decoder := func() *json.Decoder {
		return json.NewDecoder(text.NewReader(io.NewSectionReader(file, 0, math.MaxInt64)))
	}
	// A tool that rewrites JSON may sort the keys, so the lists are read after the rest.
	c := receiptChecker{ctx: ctx, path: path, report: report}
	if err := c.read(decoder()); err != nil {
		return 0, err
	}
	c.hashing = true
	return c.summary.ExitStatus, c.read(decoder())
}

// A receiptChecker reads a receipt twice, and hashes its files in the second pass.
type receiptChecker struct {
	ctx    context.Context
	path   string
	report func(CheckResult)
	// hashing is false in the first pass, which reads the head and checks the receipt's syntax.
	hashing bool

	search redactedSearch

	recordedPath string
	summary      struct {
		ExitStatus int `json:"exit_status"`
	}
}

func (c *receiptChecker) read(d *json.Decoder) error {
	lists := 0
	_, err := d.Token()
	for err == nil && d.More() {
		var key json.Token
		key, err = d.Token()
		switch {
		case err != nil:
		case key == "inputs" || key == "outputs":
			lists++
			err = c.readList(d, key == "inputs")
		case key == "receipt":
			err = d.Decode(&c.recordedPath)
		case key == "summary":
			err = d.Decode(&c.summary)
		default:
			err = d.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = d.Token()
	}
	if err == nil && lists != 2 {
		err = errors.New("it lacks the lists of inputs and outputs")
	}
	if err == nil || c.ctx.Err() != nil {
		return c.ctx.Err()
	}
	return &ReceiptFormatError{c.path, err}
}

func (c *receiptChecker) readList(d *json.Decoder, inputs bool) error {
	if open, err := d.Token(); err != nil || open != json.Delim('[') {
		return cmp.Or(err, errors.New("a list is missing"))
	}
	for d.More() {
		var batch []CheckResult
		for d.More() && len(batch) < filesPerBatch {
			result := CheckResult{Input: inputs}
			if err := d.Decode(&result.ReceiptEntry); err != nil {
				return err
			}
			if result.Path == "" || len(result.SHA256) != 64 {
				return errors.New("an entry lacks its path or its hash")
			}
			batch = append(batch, result)
		}
		if !c.hashing {
			continue
		}
		inParallel(len(batch), func(i int, buffer []byte) { c.compare(&batch[i], buffer) })
		if c.ctx.Err() != nil {
			return c.ctx.Err()
		}
		for _, result := range batch {
			c.report(result)
		}
	}
	_, err := d.Token()
	return err
}

// compare checks one file against its entry, and fills in the result.
func (c *receiptChecker) compare(r *CheckResult, buffer []byte) {
	if r.Stream {
		return
	}
	if r.RawPath != nil {
		r.Path = string(r.RawPath)
	}
	path, info, err := c.locate(r.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		r.Absent = !dissect.HasTag(r.Path) || !c.findRedacted(&r.ReceiptEntry, buffer)
	case err != nil:
		r.Err = fsys.Explain("read", path, err)
	case !info.Mode().IsRegular():
		r.Err = &MismatchError{path, "is not a regular file"}
	case info.Size() != r.Size:
		r.Err = &MismatchError{path, fmt.Sprintf("has %d bytes, where the receipt says %d", info.Size(), r.Size)}
	default:
		var found ReceiptEntry
		found, r.Err = hashFile(c.ctx, path, buffer)
		if r.Err == nil && !strings.EqualFold(found.SHA256, r.SHA256) {
			r.Err = &MismatchError{path, "has another SHA-256 than the receipt says"}
		}
	}
}

// places returns where a file would be had it moved along with the receipt, and
// then its path as recorded.
func (c *receiptChecker) places(recorded string) []string {
	relative, err := filepath.Rel(filepath.Dir(c.recordedPath), filepath.FromSlash(recorded))
	if err != nil {
		return []string{recorded}
	}
	return []string{filepath.Join(filepath.Dir(c.path), relative), recorded}
}

// locate returns the first of a file's places at which there is one, or else the last.
func (c *receiptChecker) locate(recorded string) (path string, info fs.FileInfo, err error) {
	for _, path = range c.places(recorded) {
		info, err = os.Stat(path)
		if err == nil {
			break
		}
	}
	return path, info, err
}
