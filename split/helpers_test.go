package split_test

import (
	"bytes"
	"context"
	"testing"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// namer is a sink that notes the bucket names of each packet.
type namer struct {
	group *group.Group
	names map[uint64]string
	order []uint64
}

func (n *namer) Write(w *session.Batch) error {
	for _, entry := range w.Entries {
		number := w.Number(int(entry.Index))
		if n.names[number] != "" {
			n.names[number] += " "
		}
		n.names[number] += string(n.group.AppendName(nil, &entry.Key))
		n.order = append(n.order, number)
	}
	return nil
}

func (*namer) Flush() error  { return nil }
func (*namer) Finish() error { return nil }

func parseGroup(t testing.TB, text string, o group.Options) *group.Group {
	t.Helper()
	g, err := group.Parse(text, o)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func openBytes(t testing.TB, capture []byte, batchBytes int) pcapio.Source {
	t.Helper()
	source, err := pcapio.NewReader(context.Background(), pcapio.NewInput("test", bytes.NewReader(capture)), pcapio.ReadOptions{BatchBytes: batchBytes})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { source.Close() })
	return source
}

func name(t testing.TB, capture []byte, batchBytes int, o split.Options) (*namer, split.Account) {
	t.Helper()
	n := &namer{group: o.Group, names: map[uint64]string{}}
	account, err := split.Run(t.Context(), openBytes(t, capture, batchBytes), o, n)
	if err != nil {
		t.Fatal(err)
	}
	return n, account
}
