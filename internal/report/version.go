package report

import (
	"runtime/debug"
	"strings"
)

// This file says which capsplit this is.

const module = "github.com/capsplit/capsplit"

// Release is set at start-up by a packaged build of the program.
var Release string

// Version returns the release, or else what the go command recorded.
func Version() string {
	name := Release
	if name == "" {
		name = recorded()
	}
	if name == "" || name == "(devel)" {
		return "devel"
	}
	return strings.TrimPrefix(name, "v")
}

func recorded() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module {
				return m.Version
			}
		}
	}
	return ""
}
