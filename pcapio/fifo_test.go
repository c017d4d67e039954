//go:build unix

package pcapio

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/capsplit/capsplit/internal/testcap"
)

func makeFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestNamedPipe(t *testing.T) {
	path, data := makeFIFO(t), testcap.Pcapng(testcap.Random(1, 1000, 5))
	written := make(chan error)
	go func() { written <- os.WriteFile(path, data, 0) }()
	reader, err := Open(t.Context(), path, ReadOptions{})
	if err != nil || !reader.Stream() {
		t.Fatalf("Open: %v", err)
	}
	if got := drain(t, reader); errors.Join(got.err, <-written) != nil || !bytes.Equal(got.bytes, data) {
		t.Errorf("%d of %d bytes, %v", len(got.bytes), len(data), got.err)
	}
}

func TestWaitingForAWriterCanBeCancelled(t *testing.T) {
	path := makeFIFO(t)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := Open(ctx, path, ReadOptions{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Open: %v", err)
	}
	// This lets the abandoned open return.
	if err := os.WriteFile(path, nil, 0); err != nil {
		t.Error(err)
	}
}
