package intake

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/capsplit/capsplit/archive/store"
	"github.com/capsplit/capsplit/pcapio"
)

// A file is an input of a round that the store remembers.
type file struct {
	*Input
	// before is its state in the ledger when the round began.
	before store.File
	// skipped is how many of its first packets the tap leaves out.
	skipped uint64
	// keepsSecrets says that the tap also passes on the secrets that are taken, which new packets may need.
	keepsSecrets bool
	// passed is the number of its last packet that has been given an origin.
	passed uint64

	mu sync.Mutex
	// read is the furthest that any tap has got.
	read reading
}

// A reading is how far a tap has got in a file.
type reading struct {
	packets, digest uint64
	blocks          blockMarks
	// end is io.EOF, errEnough or a fault, once there is no more to read.
	end error
}

// isWhole reports whether the reading has got as far as it can, or as far as this round needs.
func (r *reading) isWhole() bool {
	return errors.Is(r.end, io.EOF) || errors.Is(r.end, errEnough) || faultOf(r.end) != 0
}

// stored is the number of the last packet that the store had when the round began.
func (f *file) stored() uint64 { return f.before.Taken + f.before.Sorted }

func (f *file) progress() reading {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.read
}

func (f *file) advance(r reading) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.read.end == nil && r.packets >= f.read.packets {
		f.read = r
	}
}

// A tap is a source that hashes a file as it is read, and leaves out what is stored.
// A merge may read a file more than once, with a tap for each reading.
type tap struct {
	pcapio.Source
	file *file
	hash *digest
	reading
}

func (f *file) tap(source pcapio.Source) pcapio.Source {
	return &tap{Source: source, file: f, hash: newDigest()}
}

// Next implements pcapio.Source. A file that ends inside a record ends cleanly, since it may still grow.
func (t *tap) Next(ctx context.Context, batch *pcapio.Batch) error {
	for t.end == nil {
		t.end = t.Source.Next(ctx, batch)
		if t.end == nil {
			t.end = pcapio.Guard(func() error { return t.take(batch) })
		} else if t.isWhole() && t.packets < t.file.before.Packets {
			t.end = errChanged(t.file.Name())
		}
		t.file.advance(t.reading)
		if (t.end == nil || errors.Is(t.end, errEnough)) && len(batch.Packets)+len(batch.Blocks) > 0 {
			return nil
		}
		batch.Release()
	}
	if errors.Is(t.end, errEnough) || faultOf(t.end)%faultKinds == endsCut {
		return io.EOF
	}
	return t.end
}

// take checks and hashes a batch, and leaves out what is stored.
func (t *tap) take(batch *pcapio.Batch) (end error) {
	first, f := t.packets, t.file
	if first == 0 && len(batch.Packets) > 0 && headOf(&batch.Packets[0]) != f.before.Head {
		return errChanged(f.Name())
	}
	rest := t.hash.addUpTo(batch.Packets, f.before.Packets)
	if first < f.before.Packets && t.hash.packets == f.before.Packets && t.hash.sum() != f.before.Digest {
		return errChanged(f.Name())
	}
	// An interrupted --reorder can go on only with the same packets. Later ones get another round.
	if f.before.Sorted > 0 && len(rest) > 0 {
		rest = nil
		end = errEnough
	}
	t.hash.add(rest)
	t.packets, t.digest = t.hash.packets, t.hash.sum()
	kept := batch.Blocks[:0]
	for _, block := range batch.Blocks {
		if first+uint64(block.Before) > t.packets {
			break
		}
		t.blocks.add(&block, first+uint64(block.Before))
		needed := block.Type == pcapio.SectionBlock || block.Type == pcapio.InterfaceBlock || block.Type == pcapio.SecretsBlock && f.keepsSecrets
		if needed || t.blocks.last.count > f.before.Blocks {
			kept = append(kept, block)
		}
	}
	batch.Blocks = kept
	if first < f.skipped || end != nil {
		batch.Keep(func(i int) bool { return first+uint64(i) >= f.skipped && first+uint64(i) < t.packets })
	}
	return end
}
