package main

import "github.com/capsplit/capsplit/internal/version"

// release is set by the linker in packaged builds.
var release string

func init() { version.Release = release }
