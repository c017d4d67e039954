package store_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

// epoch is the start of a day, and so of a period of any usual length.
var epoch = time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)

// ticks returns packets that are a step apart, each of a session of its own.
func ticks(from time.Time, step time.Duration, count int) (packets []testcap.Packet) {
	for i := range count {
		when := from.Add(time.Duration(i) * step)
		packets = append(packets, testcap.Packet{Time: when, Frame: testcap.UDP(fmt.Sprintf("10.1.%d.%d:5000", i>>8&255, i&255), "192.0.2.1:9000", []byte(when.String()))})
	}
	return packets
}

// messages collects what a run says.
type messages struct {
	mu   sync.Mutex
	text strings.Builder
}

func (m *messages) Write(line []byte) (int, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.text.Write(line)
}

func (m *messages) logger() *slog.Logger { return slog.New(slog.NewTextHandler(m, nil)) }

func (m *messages) has(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(m.text.String(), text)
}

func inMemory(capture []byte) capsplit.Input {
	return capsplit.ReaderAt("capture", bytes.NewReader(capture), int64(len(capture)))
}

func record(t *testing.T, dir string, capture []byte, ro capsplit.RecordOptions) *messages {
	t.Helper()
	said := new(messages)
	summary, err := inMemory(capture).Record(t.Context(), dir, ro, capsplit.Options{Logger: said.logger()})
	if err != nil || summary.Written != summary.Read {
		t.Fatalf("recording: %v, with %v", err, summary)
	}
	return said
}

// query returns what -w gives. Its type is pcapng unless the options say otherwise.
func query(t *testing.T, in capsplit.Input, o capsplit.Options) ([]byte, *capsplit.Summary) {
	t.Helper()
	var out bytes.Buffer
	o.Stdout, o.Logger = &out, new(messages).logger()
	if o.Type == "" {
		o.Type = "pcapng"
	}
	summary, err := in.Write(context.Background(), "-", o)
	if err != nil {
		t.Fatalf("query %+v: %v", o, err)
	}
	return out.Bytes(), summary
}

func packetsOf(t *testing.T, path string) []testcap.Packet {
	t.Helper()
	capture, _ := query(t, capsplit.Files(path), capsplit.Options{})
	return testcap.Read(t, capture).Packets
}

func checkPackets(t *testing.T, got, want []testcap.Packet) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d packets, want %d", len(got), len(want))
	}
	for i := range got {
		if !got[i].Time.Equal(want[i].Time) || !bytes.Equal(got[i].Frame, want[i].Frame) {
			t.Fatalf("packet %d is of %v, want that of %v", i, got[i].Time, want[i].Time)
		}
	}
}

// glob returns paths in the order of their names.
func glob(t *testing.T, dir, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	return paths
}

func sizeOf(t *testing.T, paths ...string) (total int64) {
	t.Helper()
	for _, path := range paths {
		info, err := os.Stat(path)
		must(t, err)
		total += info.Size()
	}
	return total
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A trigger is a writer that calls a function.
type trigger func()

func (call trigger) Write(line []byte) (int, error) {
	call()
	return len(line), nil
}

// loggerThat calls a function at each warning.
func loggerThat(call func()) *slog.Logger {
	return slog.New(slog.NewTextHandler(trigger(call), &slog.HandlerOptions{Level: slog.LevelWarn}))
}
