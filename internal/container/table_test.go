package container

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestBehavesLikeAMapWhateverTheHash(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		// Few distinct hashes, near the end of the index, make long runs that wrap around.
		hashes := rapid.Uint32Range(1, 2000).Draw(t, "hashes")
		hash := func(key uint32) uint32 { return key%hashes - 3 }
		var table Table[uint32, uint32]
		model := map[uint32]uint32{}
		for i, key := range rapid.SliceOfN(rapid.Uint32Range(0, 3000), 0, 3000).Draw(t, "keys") {
			id, added := table.Insert(&key, hash(key))
			want, present := model[key]
			if added == present || *table.Value(id) != want || *table.Key(id) != key {
				t.Fatalf("key %d: added %v with value %d, want value %d", key, added, *table.Value(id), want)
			}
			*table.Value(id), model[key] = uint32(i), uint32(i)
			if i%3 == 0 {
				table.Delete(id, hash(key))
				delete(model, key)
			}
		}
		for key, want := range model {
			if id, found := table.Find(&key, hash(key)); !found || *table.Value(id) != want {
				t.Fatalf("key %d is lost", key)
			}
		}
		if table.Len() != len(model) {
			t.Fatalf("%d elements, want %d", table.Len(), len(model))
		}
	})
}
