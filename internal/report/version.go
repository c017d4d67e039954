package report

import (
	"runtime/debug"
	"strings"
)

const modulePath = "github.com/capsplit/capsplit"

// Release is set at start-up by a packaged build of the program.
var Release string

// Version returns capsplit's version: the release, or else what the go command recorded.
func Version() string {
	name := Release
	if name == "" {
		name = moduleVersion()
	}
	if name == "" || name == "(devel)" {
		return "devel"
	}
	return strings.TrimPrefix(name, "v")
}

func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == modulePath {
				return m.Version
			}
		}
	}
	return ""
}
