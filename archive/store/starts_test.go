package store

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/session"
)

func TestStartsForgetsAndKeepsWhatAFullTableWould(t *testing.T) {
	const count, idle = 20_000, 30 * time.Second
	random, packets := rand.New(rand.NewPCG(3, 4)), make([]testcap.Packet, count)
	for i := range packets {
		packets[i] = testcap.Packet{Time: testcap.Start.Add(time.Duration(i) * time.Second), Frame: []byte{1}}
	}
	var w session.Batch
	if _, err := new(pcapio.Parser).Parse(testcap.Pcap(packets), &w.Batch, count); err != nil {
		t.Fatal(err)
	}
	s := &Starts{Packets: 2, Idle: idle}
	last, kept := map[int]int{}, map[int]int{}
	for i := range count {
		sess := i/10 + random.IntN(20)
		if time.Duration(i-last[sess])*time.Second > idle {
			kept[sess] = 0
		}
		last[sess], kept[sess] = i, kept[sess]+1
		entry := session.Entry{Index: uint32(i)}
		binary.BigEndian.PutUint32(entry.Key.Flow.Src[:], uint32(sess))
		entry.Hash = entry.Key.Hash()
		w.Entries = append(w.Entries[:0], entry)
		s.Apply(&w)
		if (len(w.Entries) == 1) != (kept[sess] <= 2) || s.sessions.Len() > 40 {
			t.Fatalf("packet %d is number %d of its session, and has %d entries; %d sessions are remembered", i, kept[sess], len(w.Entries), s.sessions.Len())
		}
	}
}
