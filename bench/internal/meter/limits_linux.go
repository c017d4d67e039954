package main

import (
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// confine limits this process, and so the command. Without a limit on files it gives
// every tool the hard limit, which would otherwise favour those that raise it themselves.
func confine(files, data uint64, cgroup string) error {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return err
	}
	if files == 0 {
		files = limit.Max
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: files, Max: files}); err != nil {
		return err
	}
	if data != 0 {
		if err := syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: data, Max: data}); err != nil {
			return err
		}
	}
	if cgroup == "" {
		return nil
	}
	return os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0)
}

func peakBytes(state *os.ProcessState) uint64 {
	return uint64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10
}
