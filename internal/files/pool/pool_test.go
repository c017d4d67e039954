package pool

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/property"
)

// memoryStore keeps files by their key's Generation.
type memoryStore struct {
	files   map[uint32][]byte
	forgets map[uint32]int
}

func newMemoryStore() *memoryStore {
	return &memoryStore{files: map[uint32][]byte{}, forgets: map[uint32]int{}}
}

func (s *memoryStore) Append(file *File, data []byte, _ int) error {
	s.files[file.Key.Generation] = append(s.files[file.Key.Generation], data...)
	return nil
}

func (s *memoryStore) Forget(file *File) error {
	s.forgets[file.Key.Generation]++
	return nil
}

// traffic is packets for a pool, with what its files should then hold.
type traffic struct {
	runs     []Run
	longKeys []bucket.Key
	want     map[uint32][]byte
}

func (t *traffic) add(number, hash uint32, record []byte) {
	if t.want == nil {
		t.want = map[uint32][]byte{}
	}
	key := bucket.Key{Generation: number}
	key.Flow.Version = uint8(4 + number%2*2) // so that half the keys are short
	run := Run{Key: bucket.Shorten(&key), Hash: hash}
	if run.SetBytes(record); run.Key.IsLong() {
		run.Key, t.longKeys = bucket.LongKeyAt(len(t.longKeys)), append(t.longKeys, key)
	}
	t.runs = append(t.runs, run)
	t.want[number] = append(t.want[number], record...)
}

func (t *traffic) writeTo(store Store, memory int) error {
	p, err := New(store, memory)
	if err != nil {
		return err
	}
	defer p.Close()
	for i := range t.runs {
		if i%Lookahead == 0 {
			p.Expect(t.runs[i:])
		}
		file, err := p.Expected(i%Lookahead, &t.runs[i], t.longKeys)
		if err == nil {
			err = p.Write(file, t.runs[i].Bytes())
		}
		if err != nil {
			return err
		}
	}
	return p.Flush()
}

func TestEachFileGetsItsBytesWhateverTheMemoryAndCollisions(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 2*directSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	property.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		buckets, hashes := rapid.Uint32Range(1, 600).Draw(t, "buckets"), rapid.Uint32Range(1, 600).Draw(t, "hashes")
		var sent traffic
		for range 1000 {
			number, size := random.Uint32N(buckets), random.IntN(3*chunkSize)
			if random.IntN(50) == 0 {
				size = random.IntN(len(noise))
			}
			sent.add(number, number%hashes, noise[random.IntN(len(noise)-size):][:size])
		}
		store := newMemoryStore()
		if err := sent.writeTo(store, rapid.IntRange(0, 1<<20).Draw(t, "memory")); err != nil {
			t.Fatal(err)
		}
		if !maps.EqualFunc(store.files, sent.want, bytes.Equal) {
			t.Fatal("the files differ from what was written")
		}
	})
}

func TestABusyBucketOutlastsManyShortOnes(t *testing.T) {
	t.Parallel()
	var sent traffic
	for number := uint32(1); number < 20*firstBuckets; number++ {
		sent.add(0, 0, []byte("busy"))
		sent.add(number, number, []byte("short"))
	}
	store := newMemoryStore()
	if err := sent.writeTo(store, 1<<20); err != nil {
		t.Fatal(err)
	}
	if store.forgets[0] != 1 {
		t.Errorf("the busy bucket was forgotten %d times, want only at the end", store.forgets[0])
	}
}

func TestMoreBucketsAreHeldWhenTheyComeBack(t *testing.T) {
	t.Parallel()
	const buckets, rounds = 4 * firstBuckets, 50
	var sent traffic
	for i := range uint32(rounds * buckets) {
		sent.add(i%buckets, i%buckets+1, []byte("packet"))
	}
	store := newMemoryStore()
	if err := sent.writeTo(store, 8<<20); err != nil {
		t.Fatal(err)
	}
	for number, times := range store.forgets {
		if times > 3 {
			t.Fatalf("bucket %d was forgotten %d times in %d rounds", number, times, rounds)
		}
	}
}
