package pool

import (
	"bytes"
	"errors"
	"maps"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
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
	bursts   []Burst
	longKeys []session.Key
	want     map[uint32][]byte
}

func (t *traffic) add(number, hash uint32, record []byte) {
	if t.want == nil {
		t.want = map[uint32][]byte{}
	}
	key := session.Key{Generation: number}
	key.Flow.Version = uint8(4 + number%2*2) // so that half the keys are short
	burst := Burst{Key: key.Shorten(), Hash: hash}
	burst.SetBytes(record)
	if burst.Key.IsLong() {
		burst.Key, t.longKeys = session.LongKeyAt(len(t.longKeys)), append(t.longKeys, key)
	}
	t.bursts = append(t.bursts, burst)
	t.want[number] = append(t.want[number], record...)
}

func (t *traffic) writeTo(store Store, memory int) error {
	p, err := New(store, memory)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.writeAll(t.bursts, t.longKeys); err != nil {
		return err
	}
	return p.Flush()
}

// writeAll gives a file's first burst to the caller, as a new file needs.
func (p *Pool) writeAll(bursts []Burst, longKeys []session.Key) error {
	return p.WriteBursts(bursts, longKeys, 1, func(place int, file *File) error {
		file.State = 1
		return p.Write(file, bursts[place].Bytes())
	})
}

func TestEachFileGetsItsBytesWhateverTheMemoryAndCollisions(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 2*directSize)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	testcap.CheckProperty(t, func(t *rapid.T) {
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

// Memory is overwritten as soon as it is released, so a span that outlives it shows.
func TestAMappingIsUsedOnlyUntilItIsReleased(t *testing.T) {
	t.Parallel()
	testcap.CheckProperty(t, func(t *rapid.T) {
		seed := rapid.Uint64().Draw(t, "seed")
		random, noise := rand.New(rand.NewPCG(seed, 0)), rand.NewChaCha8([32]byte{byte(seed)})
		buckets, longest := rapid.Uint32Range(1, 600).Draw(t, "buckets"), rapid.SampledFrom([]int{20, 2000, 2 * directSize}).Draw(t, "longest")
		store, mappings, held := newMemoryStore(), rapid.IntRange(1, 2*maxMappings).Draw(t, "mappings"), 0
		p, err := New(store, rapid.IntRange(0, 4<<20).Draw(t, "memory"))
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		var sent traffic
		for range min(mappings, 1<<20/longest) {
			memory := make([]byte, 4*longest)
			_, _ = noise.Read(memory)
			for range 20 {
				number, size := random.Uint32N(buckets), random.IntN(longest)
				record := memory[random.IntN(len(memory)-size):][:size]
				if random.IntN(10) == 0 {
					record = bytes.Clone(record)
				}
				sent.add(number, number, record)
			}
			users := 2 // the pool, and the test while it writes
			release := func() {
				users--
				if users == 0 {
					clear(memory)
					held--
				}
			}
			held++
			err = errors.Join(err, p.AddMapping(memory, release, 1), p.writeAll(sent.bursts, sent.longKeys))
			release()
			sent.bursts = nil
		}
		if err := errors.Join(err, p.Flush()); err != nil || held != 0 {
			t.Fatalf("the error is %v, and %d mappings are still held", err, held)
		}
		if !maps.EqualFunc(store.files, sent.want, bytes.Equal) {
			t.Fatal("the files differ from what was written")
		}
	})
}

func TestMappedBytesAreNotCopiedUntilTheyAreWritten(t *testing.T) {
	t.Parallel()
	store, memory := newMemoryStore(), []byte("before")
	p, err := New(store, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	var sent traffic
	sent.add(0, 0, memory[:3])
	sent.add(0, 0, memory[3:])
	err = errors.Join(p.AddMapping(memory, func() {}, 1), p.writeAll(sent.bursts, nil))
	copy(memory, "after!")
	if err := errors.Join(err, p.Flush()); err != nil || string(store.files[0]) != "after!" {
		t.Errorf("the file has %q, and the error is %v", store.files[0], err)
	}
}
