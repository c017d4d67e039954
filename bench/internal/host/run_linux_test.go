package host

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMeter(t *testing.T) {
	directory := t.TempDir()
	meter := Meter{Program: filepath.Join(directory, "meter"), Directory: directory}
	if output, err := exec.Command("go", "build", "-o", meter.Program, "../meter").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	shell := func(script string, limits Limits, timeout time.Duration) (Usage, string, error) {
		stdout := filepath.Join(directory, "stdout")
		usage, err := meter.Run(t.Context(), Command{Words: []string{"sh", "-c", script}, Stdout: stdout, Limits: limits, Timeout: timeout})
		text, _ := os.ReadFile(stdout)
		return usage, strings.TrimSpace(string(text)), err
	}

	usage, text, err := shell("echo $(ulimit -Hn) $(ulimit -d)", Limits{OpenFiles: 32, MemoryBytes: 256 << 20}, time.Minute)
	if err != nil || text != "32 262144" || usage.Wall <= 0 || usage.PeakBytes <= 0 {
		t.Errorf("under limits: %+v, %q, %v", usage, text, err)
	}
	if _, _, err := shell("echo no space >&2; exit 3", Limits{}, time.Minute); err == nil || err.Error() != "no space exit status 3" {
		t.Errorf("a failure gave %v", err)
	}

	usage, text, err = shell("sleep 600 & echo $!; wait", Limits{}, time.Second)
	if !errors.Is(err, ErrOvertime) || usage.Wall != time.Second {
		t.Errorf("over the limit: %+v, %v", usage, err)
	}
	grandchild, _ := strconv.Atoi(text)
	for deadline := time.Now().Add(10 * time.Second); residentBytes(grandchild) != 0; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a grandchild outlived the time limit")
		}
	}
}

func TestCgroupMustLimitMemory(t *testing.T) {
	parent := t.TempDir()
	_, err := makeCgroup(parent, 1<<20)
	if left, _ := os.ReadDir(parent); err == nil || len(left) != 0 {
		t.Errorf("a plain directory passed for a control group (%v), or has %d entries left", err, len(left))
	}
}

func TestFloorWritesTheGivenFiles(t *testing.T) {
	directory := t.TempDir()
	want := map[string]int64{"empty": 0, "small": 24, "large": 3<<20 + 1}
	var files []File
	for name, size := range want {
		files = append(files, File{name, size})
	}
	if _, err := Floor(directory, files); err != nil {
		t.Fatal(err)
	}
	got, err := ListFiles(directory)
	if err != nil || len(got) != len(want) {
		t.Fatalf("got %v, %v", got, err)
	}
	for _, file := range got {
		if file.Size != want[file.Name] {
			t.Errorf("%s has %d bytes, want %d", file.Name, file.Size, want[file.Name])
		}
	}
}
