package session_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

func TestAShortcutChangesNothing(t *testing.T) {
	const client, server, text = "10.0.0.1:40000", "10.0.0.2:80", "the quick brown fox jumps over the lazy dog"
	testcap.CheckProperty(t, func(t *rapid.T) {
		frames := slices.Concat(testcap.Handshake(client, server), testcap.Segments(client, server, []byte(text), 5))
		extras := slices.Concat(frames[:1], testcap.Segments(client, server, []byte(text), 8))
		for range rapid.IntRange(0, 3).Draw(t, "faults") {
			if at := rapid.IntRange(0, len(frames)-1).Draw(t, "at"); rapid.Bool().Draw(t, "lost") {
				frames = slices.Delete(frames, at, at+1)
			} else {
				frames = slices.Insert(frames, at, rapid.SampledFrom(extras).Draw(t, "extra"))
			}
		}
		var got [2]string
		var assemblers [2]*session.Assembler
		for i := range assemblers {
			assemblers[i] = session.NewAssembler(session.AssemblerOptions{}, func(_ session.Stream, data []byte, afterGap bool) error {
				if afterGap {
					got[i] += "|"
				}
				got[i] += string(data)
				return nil
			})
		}
		var shortcut session.FastPath
		tracker := session.New(session.Options{Threads: 1})
		splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Steps: []split.Step{tracker}}.Run(t, splittest.Watch(func(w *session.Batch) {
			for _, mark := range tracker.Marks(w) {
				assemblers[0].Add(w, &mark)
				assemblers[1].AddFast(&shortcut, w, &mark)
			}
		}))
		if assemblers[0].Finish() != nil || assemblers[1].Finish() != nil || got[0] != got[1] {
			t.Fatalf("got %q, want %q", got[1], got[0])
		}
	})
}
