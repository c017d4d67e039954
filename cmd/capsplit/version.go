package main

import "github.com/capsplit/capsplit/internal/report"

// release is set by the linker in packaged builds.
var release string

func init() { report.Release = release }
