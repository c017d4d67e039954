package job

import (
	"slices"

	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/metadata"
	"github.com/capsplit/capsplit/split/session"
)

// A key is remembered until at least renewalKeyBytes of further keys have come, which is
// enough for some 6,000 sessions of TLS 1.3, and also renewalPackets. The second limit keeps
// a long key log whole if a capture has it all in one place.
const (
	renewalKeyBytes = 4 << 20
	renewalPackets  = 8 << 10
)

// A renewedTrim is a metadata.Trim for a capture without end. A Trim keeps every key
// that it has seen, so from time to time it is replaced by a successor that has seen only the latest.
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
func (t *renewedTrim) Apply(b *session.Batch) {
	for _, block := range b.Blocks {
		if block.Type == pcapio.SecretsBlock {
			t.keyBytes += len(block.Bytes)
		}
	}
	if t.successor != nil {
		// The successor learns from a copy, and its result is not used.
		copied := *b
		copied.Packets, copied.Blocks = slices.Clone(b.Packets), slices.Clone(b.Blocks)
		t.successor.Apply(&copied)
	}
	t.current.Apply(b)
	t.packets += len(b.Packets)
	if t.policy.Secrets != metadata.Needed || t.keyBytes < renewalKeyBytes || t.packets < renewalPackets {
		return
	}
	if t.successor != nil {
		t.current = t.successor
	}
	t.successor = t.newTrim()
	t.keyBytes, t.packets = 0, 0
}
