package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/capsplit/capsplit/bench/internal/workload"
)

// The checks here show that a tool did its work where a workload.Rule cannot say exactly what is right.

// countFile is where a job prints one number.
const countFile = "count.txt"

// about returns an error unless a count is near the right one. Tools differ on fragments, tunnels and empty files.
func about(what string, got, right int64) error {
	return within(what, got, right*9/10, right*23/20+1)
}

func keepsAsManyPackets(t *trial) error {
	if t.subject.outcome.Verdict == nil {
		return errors.New("capsplit wrote nothing to compare with")
	}
	return about("packets", t.outcome.Verdict.Kept, t.subject.outcome.Verdict.Kept)
}

func writesAsManyFiles(t *trial) error {
	return about("files", int64(t.outcome.Files), int64(t.subject.outcome.Files))
}

func leavesPacketsOut(t *trial) error {
	return within("packets", t.outcome.Verdict.Kept, 0, t.input.Packets-1)
}

func isInOrder(t *trial) error {
	var last time.Time
	var early int64
	err := workload.ReadCapture(outputCapture(t.paths), func(_ layers.LinkType, info gopacket.CaptureInfo, _ []byte) {
		if info.Timestamp.Before(last) {
			early++
		}
		last = info.Timestamp
	})
	return errors.Join(err, within("packets out of order", early, 0, 0))
}

func changesAddresses(t *trial) error {
	before, _, inErr := workload.PickFilters(t.paths.In)
	after, _, outErr := workload.PickFilters(outputCapture(t.paths))
	if err := errors.Join(inErr, outErr); err != nil || before.Address != after.Address {
		return err
	}
	return errors.New("the addresses are unchanged")
}

// hasAFileForEachStream allows for files of UDP, of tunnels and of ports that are used again.
func hasAFileForEachStream(t *trial) error {
	inventory, err := t.runner.inventory(t.in)
	if err != nil {
		return err
	}
	var filled int64
	for _, file := range t.files {
		if file.Size > 0 {
			filled++
		}
	}
	return within("files with content", filled, inventory.Streams*9/10, 2*(inventory.Sessions+inventory.Opaque)+1)
}

// printsAbout returns the check that a file of the output holds a number near the right one.
func printsAbout(file, what string, right func(*trial, *workload.Inventory) int64) func(*trial) error {
	return func(t *trial) error {
		inventory, err := t.runner.inventory(t.in)
		if err != nil {
			return err
		}
		text, err := os.ReadFile(filepath.Join(t.paths.Out, file))
		if err != nil {
			return err
		}
		count, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
		if err != nil {
			return err
		}
		return about(what, count, right(t, inventory))
	}
}

var (
	countsPackets      = printsAbout(readBackFile, "packets", func(t *trial, _ *workload.Inventory) int64 { return t.input.Packets })
	countsCaptureBytes = printsAbout(countFile, "bytes", func(t *trial, _ *workload.Inventory) int64 { return t.input.Bytes })
	countsPayloadBytes = printsAbout(countFile, "bytes", func(_ *trial, in *workload.Inventory) int64 { return in.PayloadBytes })
	countsSessions     = printsAbout(countFile, "sessions", func(_ *trial, in *workload.Inventory) int64 { return in.Sessions })
)
