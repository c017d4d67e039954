package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, r *ReceiptRecorder, path string) {
	t.Helper()
	defer r.Close()
	var out bytes.Buffer
	r.Changed()
	must(t, r.Write(&out, ReceiptHead{Path: path, Summary: json.RawMessage(`{"exit_status": 3}`)}))
	must(t, os.WriteFile(path, out.Bytes(), 0o666))
}

func matches(t *testing.T, path string) (count int) {
	t.Helper()
	status, err := CheckReceipt(t.Context(), path, func(r CheckResult) {
		if r.Err == nil && !r.Absent {
			count++
		}
	})
	must(t, err)
	if status != 3 {
		t.Errorf("status %d", status)
	}
	return count
}

func TestPathsSurviveTheScratchFile(t *testing.T) {
	t.Parallel()
	dir, r := t.TempDir(), NewReceiptRecorder()
	const files = 50
	for i := range files {
		path := filepath.Join(dir, fmt.Sprint(strings.Repeat("x", 100), i))
		must(t, os.WriteFile(path, []byte(path), 0o666))
		for range 800 { // to fill the buffer without as many files
			r.OutputFile(path)
		}
	}
	if r.paths.Size() <= 4<<20 {
		t.Fatal("the paths all fit in memory")
	}
	write(t, r, filepath.Join(dir, "r.json"))
	if got := matches(t, filepath.Join(dir, "r.json")); got != files {
		t.Errorf("%d files match", got)
	}
}

func TestAReceiptIsReadAsOtherToolsSaveIt(t *testing.T) {
	t.Parallel()
	dir, r, name := t.TempDir(), NewReceiptRecorder(), "é"
	if runtime.GOOS == "linux" {
		name = "not\xffUTF-8\n"
	}
	must(t, os.WriteFile(filepath.Join(dir, name), []byte("data"), 0o666))
	r.OutputFile(filepath.Join(dir, name))
	path := filepath.Join(dir, "r.json")
	write(t, r, path)

	data, err := os.ReadFile(path)
	must(t, err)
	var fields map[string]json.RawMessage
	must(t, json.Unmarshal(data, &fields))
	sorted, err := json.Marshal(fields)
	must(t, err)
	must(t, os.WriteFile(path, append([]byte("\ufeff"+"\r\n"), sorted...), 0o666))
	moved := filepath.Join(t.TempDir(), "moved")
	must(t, os.Rename(dir, moved))
	path = filepath.Join(moved, "r.json")
	if !IsReceipt(path) || matches(t, path) != 1 {
		t.Error("the file was not found")
	}

	for length := range len(bytes.TrimSpace(data)) {
		must(t, os.WriteFile(path, data[:length], 0o666))
		_, err := CheckReceipt(t.Context(), path, func(CheckResult) { t.Error("a file was checked") })
		if _, malformed := errors.AsType[*ReceiptFormatError](err); !malformed {
			t.Fatalf("cut to %d bytes: %v", length, err)
		}
	}
}

func TestAnInputThatChangesIsNamed(t *testing.T) {
	t.Parallel()
	path, r := filepath.Join(t.TempDir(), "in"), NewReceiptRecorder()
	defer r.Close()
	must(t, os.WriteFile(path, []byte("one"), 0o666))
	r.InputFile(path)
	r.HashInputs()
	must(t, os.WriteFile(path, []byte("other"), 0o666))
	if changed := r.Changed(); len(changed) != 1 || changed[0] != path {
		t.Errorf("changed: %v", changed)
	}
}
