package session_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

func TestDatagramsExpireInTheOrderInWhichTheyWereLastBegun(t *testing.T) {
	key := func(id uint32) session.DatagramKey { return session.DatagramKey{Datagram: dissect.Datagram{ID: id}} }
	var table session.DatagramTable[int]
	for state, id := range []uint32{1, 2, 3, 4, 1} {
		table.Begin(key(id), state)
	}
	table.Delete(key(3))
	var expired []int
	table.ExpireWhile(func(oldest *int) bool {
		expired = append(expired, *oldest)
		return *oldest < 4
	})
	if !slices.Equal(expired, []int{1, 3, 4}) || table.Len() != 1 || table.Find(key(2)) != nil || *table.Find(key(1)) != 4 {
		t.Errorf("saw the states %v, and %d datagrams are left", expired, table.Len())
	}
}

func TestJoinerForgetsAnIncompleteDatagramAfterManyCompleteOnes(t *testing.T) {
	fragments := func(id uint32) [][]byte {
		return testcap.Fragment(testcap.UDP(client, server, bytes.Repeat([]byte{byte(id)}, 100)), id, 64)
	}
	for between, wantJoined := range map[uint32]bool{3: true, 100: false} {
		frames := fragments(0)[:1]
		for id := range between {
			frames = append(frames, fragments(id+1)...)
		}
		frames = append(frames, fragments(0)[1:]...)
		tracker, joiner := session.New(session.Options{Threads: 1}), session.NewDatagramJoiner(dissect.TunnelDefault, 4000)
		var last []byte
		job := splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Steps: []split.Step{tracker}}
		job.Run(t, splittest.Watch(func(b *session.Batch) {
			for _, mark := range tracker.Marks(b) {
				payload, _ := joiner.Payload(b, &mark)
				last = bytes.Clone(payload)
			}
		}))
		if joined := bytes.Equal(last, make([]byte, 100)); joined != wantJoined {
			t.Errorf("after %d other datagrams, the last payload is %x", between, last)
		}
	}
}
