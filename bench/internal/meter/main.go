// Command meter runs a command under limits and writes down what it used.
//
//	meter REPORT FILES DATA CGROUP COMMAND...
//
// FILES limits open files and DATA limits writable memory in bytes; 0 means no more
// than the system imposes. CGROUP is a control group to join, or empty. REPORT gets the
// wall time and the CPU time in nanoseconds, and the largest process's peak resident bytes.
//
// It is a tiny program of its own because Linux charges a child with the peak
// memory of the process that started it, and the harness is large.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 5 {
		return errors.New("usage: meter REPORT FILES DATA CGROUP COMMAND [ARGUMENTS]")
	}
	files, filesErr := strconv.ParseUint(args[1], 10, 64)
	data, dataErr := strconv.ParseUint(args[2], 10, 64)
	if err := errors.Join(filesErr, dataErr); err != nil {
		return err
	}
	if err := confine(files, data, args[3]); err != nil {
		return err
	}
	command := exec.Command(args[4], args[5:]...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	err := command.Run()
	wall := time.Since(start)
	if err != nil {
		return err
	}
	state := command.ProcessState
	report := fmt.Appendln(nil, int64(wall), int64(state.UserTime()+state.SystemTime()), peakBytes(state))
	return os.WriteFile(args[0], report, 0o600)
}
