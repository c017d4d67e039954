//go:build !linux

package main

import (
	"errors"
	"os"
)

func confine(files, data uint64, cgroup string) error {
	if files != 0 || data != 0 || cgroup != "" {
		return errors.New("limits need Linux")
	}
	return nil
}

func peakBytes(*os.ProcessState) uint64 { return 0 }
