package main

import (
	"runtime/debug"
	"strings"
)

// release is set by the linker in packaged builds.
var release string

// version returns the release, or else what the go command recorded.
func version() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); name == "" && ok {
		name = info.Main.Version
	}
	if name == "" || name == "(devel)" {
		return "devel"
	}
	return strings.TrimPrefix(name, "v")
}
