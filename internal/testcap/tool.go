// Package testcap builds frames and captures for tests, and reads captures back.
//
// It shares no code with the product, so that it can serve as a witness. Its
// builders panic on arguments that make no sense, since those are a test's own
// mistakes. Every function returns fresh memory and may be called concurrently.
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
