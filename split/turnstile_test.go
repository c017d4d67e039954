package split

import (
	"sync"
	"testing"
	"time"
)

// A stay that is longer than a watch makes the one who watches sleep too.
func TestTurnstileLetsOneInAtATime(t *testing.T) {
	const goroutines, turns = 8, 200
	var gate turnstile
	var all sync.WaitGroup
	passed := 0
	for range goroutines {
		all.Go(func() {
			for turn := range turns {
				gate.Lock()
				before := passed
				if turn%50 == 0 {
					time.Sleep(time.Millisecond)
				}
				passed = before + 1
				gate.Unlock()
			}
		})
	}
	all.Wait()
	if passed != goroutines*turns || gate.watched.Load() {
		t.Errorf("%d of %d turns were counted; still watched: %t", passed, goroutines*turns, gate.watched.Load())
	}
}
