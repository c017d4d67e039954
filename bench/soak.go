package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/capsplit/capsplit/bench/internal/host"
	"github.com/capsplit/capsplit/bench/internal/report"
	"github.com/capsplit/capsplit/bench/internal/workload"
)

// soakOptions describes a soak.
type soakOptions struct {
	Capsplit       string
	Directory      string // for the output; it is emptied
	Duration       time.Duration
	BytesPerSecond float64
}

// sessionEndsAfter is how long a file must be unchanged before its session is taken to have ended.
const sessionEndsAfter = 5 * time.Second

// runSoak feeds capsplit a stream of ever-new sessions, and watches whether its memory
// or its number of descriptors grows. It needs Linux. One goroutine feeds, one samples
// and one removes output. A failure of capsplit is part of the result, and not an error.
func runSoak(ctx context.Context, o soakOptions) (*report.Soak, error) {
	traffic, err := workload.NewTraffic(workload.Many)
	if err != nil {
		return nil, err
	}
	if err := host.Empty(o.Directory); err != nil {
		return nil, err
	}
	const grace = time.Minute // to write out what it holds, after which it counts as hung
	limited, cancel := context.WithTimeout(ctx, o.Duration+grace)
	defer cancel()
	var stderr bytes.Buffer
	capsplit := exec.CommandContext(limited, o.Capsplit, "-q", "-r", "-", "-o", o.Directory)
	capsplit.Stderr = &stderr
	stdin, err := capsplit.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := capsplit.Start(); err != nil {
		return nil, err
	}

	soak := new(report.Soak)
	output := sweeper{directory: o.Directory}
	var sampleErr, sweepErr error
	watching, stopWatching := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	watchers.Go(func() { soak.Samples, sampleErr = sampleProcess(watching, capsplit.Process.Pid) })
	watchers.Go(func() {
		sweepErr = everySecond(watching, func() error { return output.sweep(time.Now().Add(-sessionEndsAfter)) })
	})
	feedErr := feedTraffic(stdin, traffic, o, soak)
	stopWatching()
	watchers.Wait()
	stdin.Close()
	exitErr := capsplit.Wait()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}

	soak.Growth = report.Growth(soak.Samples)
	if failure := errors.Join(exitErr, feedErr); failure != nil {
		soak.Failure = strings.Join(strings.Fields(failure.Error()+" "+stderr.String()), " ")
		return soak, nil
	}
	if err := errors.Join(sampleErr, sweepErr, output.sweep(time.Now().Add(grace))); err != nil {
		return nil, err
	}
	if output.recordBytes != soak.Bytes {
		soak.Failure = fmt.Sprintf("it was given %d bytes of packets and wrote %d", soak.Bytes, output.recordBytes)
	}
	return soak, nil
}

// feedTraffic writes packets at a steady rate until the time is up.
func feedTraffic(w io.Writer, traffic *workload.Traffic, o soakOptions, soak *report.Soak) error {
	capture, err := workload.NewWriter(w, traffic)
	start := time.Now()
	for err == nil && time.Since(start) < o.Duration {
		const step = 20 * time.Millisecond
		time.Sleep(step)
		// If capsplit has fallen behind, catching up by a second at most lets the soak end on time.
		due := int64(time.Since(start).Seconds() * o.BytesPerSecond)
		err = capture.WriteUpTo(min(due, capture.Bytes+int64(o.BytesPerSecond)))
	}
	soak.Seconds, soak.Sessions = time.Since(start).Seconds(), int64(traffic.Sessions())
	soak.Packets, soak.Bytes = capture.Packets, capture.Bytes
	return err
}

func sampleProcess(ctx context.Context, pid int) (samples []report.Sample, err error) {
	err = everySecond(ctx, func() error {
		resident, descriptors, err := host.Inspect(pid)
		if err != nil {
			return fmt.Errorf("sampling capsplit: %w", err)
		}
		samples = append(samples, report.Sample{ResidentBytes: resident, Descriptors: descriptors})
		return nil
	})
	return samples, err
}

func everySecond(ctx context.Context, do func() error) error {
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			if err := do(); err != nil {
				return err
			}
		}
	}
}

// sweeper removes output, and counts its bytes for comparison with the input.
type sweeper struct {
	directory   string
	recordBytes int64
}

// sweep removes the captures that were last changed before the given time.
func (s *sweeper) sweep(before time.Time) error {
	directory, err := os.Open(s.directory)
	if err != nil {
		return err
	}
	defer directory.Close()
	files, err := directory.Readdir(0)
	if err != nil {
		return err
	}
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".pcap" || !file.ModTime().Before(before) {
			continue
		}
		if err := os.Remove(filepath.Join(s.directory, file.Name())); err != nil {
			return err
		}
		s.recordBytes += file.Size() - workload.FileHeaderBytes
	}
	return nil
}
