package job

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/metadata"
	"github.com/capsplit/capsplit/split/session"
)

// A key is remembered until at least so many more bytes of keys have come, which are
// those of some 6,000 sessions of TLS 1.3, and so many packets. The second keeps
// a long key log whole if a capture has it in one place.
const (
	renewalKeyBytes = 4 << 20
	renewalPackets  = 8 << 10
)

// A renewedTrim is an metadata.Trim for a capture without end. A Trim keeps every key
// that it has seen, so it gives way to a successor that has seen only the latest.
type renewedTrim struct {
	policy             metadata.Policy
	stream             bool
	current, successor *metadata.Trim
	// These count from the last renewal.
	keyBytes, packets int
}

func newRenewedTrim(policy metadata.Policy, stream bool) *renewedTrim {
	t := &renewedTrim{policy: policy, stream: stream}
	t.current = t.newTrim()
	return t
}

func (t *renewedTrim) newTrim() *metadata.Trim {
	return metadata.NewTrim(t.policy, t.stream, &metadata.Sharing{Secrets: t.policy.Secrets})
}

// Apply implements split.Step.
func (t *renewedTrim) Apply(w *session.Batch) {
	for _, block := range w.Blocks {
		if block.Type == pcapio.SecretsBlock {
			t.keyBytes += len(block.Bytes)
		}
	}
	if t.successor != nil {
		unused := *w
		unused.Packets, unused.Blocks = slices.Clone(w.Packets), slices.Clone(w.Blocks)
		t.successor.Apply(&unused)
	}
	t.current.Apply(w)
	t.packets += len(w.Packets)
	if t.policy.Secrets != metadata.Needed || t.keyBytes < renewalKeyBytes || t.packets < renewalPackets {
		return
	}
	if t.successor != nil {
		t.current = t.successor
	}
	t.successor, t.keyBytes, t.packets = t.newTrim(), 0, 0
}
