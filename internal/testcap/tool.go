package testcap

import (
	"os"
	"os/exec"
	"testing"
)

// Tool returns the path of a program. Without it the test is skipped, or fails
// if the environment variable CI is set.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s must be installed in CI: %v", name, err)
	}
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}
