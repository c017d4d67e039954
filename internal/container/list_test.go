package container

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestListBehavesLikeASlice(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		var list List
		var model []ID
		for _, drawn := range rapid.SliceOf(rapid.IntRange(0, 12)).Draw(t, "IDs") {
			id := ID(drawn)
			if at := slices.Index(model, id); at >= 0 {
				model = slices.Delete(model, at, at+1)
				if rapid.Bool().Draw(t, "remove") {
					list.Remove(id)
					continue
				}
				list.MoveToBack(id)
			} else {
				list.PushBack(id)
			}
			model = append(model, id)
		}
		var got []ID
		for id, found := list.Front(); found; id, found = list.Front() {
			got = append(got, id)
			list.Remove(id)
		}
		if !slices.Equal(got, model) {
			t.Fatalf("got %v, want %v", got, model)
		}
	})
}
