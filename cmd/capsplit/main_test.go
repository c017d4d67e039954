package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"capsplit": main, "SplitCap": main})
}

// TestScripts runs the scripts in testdata, which read like a manual. Their own
// commands are in script_test.go.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: scriptCommands(), Condition: scriptCondition, Setup: setUpScript})
}
