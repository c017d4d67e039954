package testcap

import (
	"flag"
	"os"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

const seedFlag, seedVariable, usualSeed = "rapid.seed", "RAPID_SEED", "1"

var fixSeed = sync.OnceValue(func() error {
	_, chosen := os.LookupEnv(seedVariable)
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == seedFlag })
	if chosen {
		return nil
	}
	return flag.Set(seedFlag, usualSeed)
})

// CheckProperty fails the test if it finds a case in which the property does not hold.
// Parallel tests may call it.
//
// The seed is fixed, so that a test fails for a change in the code and never by chance. The
// flag -rapid.seed or the variable RAPID_SEED chooses another, and 0 a fresh one for each run.
func CheckProperty(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	if err := fixSeed(); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, property)
}
