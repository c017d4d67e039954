package metadata

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/internal/tlswire"
)

func numbered(n int) (identifier, []byte) {
	random := binary.BigEndian.AppendUint64(make([]byte, tlswire.RandomSize-8), uint64(n))
	return newIdentifier(clientRandom, random), fmt.Appendf(nil, "CLIENT_RANDOM %x 01\n", random)
}

func (r *logReader) readKeys(limit int, lines []byte) []entry {
	r.rotateIfFull(limit)
	return r.readBlock(tlsKeyLog.lines(lines, nil))
}

func TestAnEndlessLogKeepsItsLatestEntries(t *testing.T) {
	const linesInAGeneration, lag = 10, 35
	var log sharedLog
	ahead, behind := log.newReader(), log.newReader()
	// seen counts the latest lines that a reader has, once it has read the nth.
	seen := func(r *logReader, n int) (count int) {
		_, line := numbered(n)
		if fresh := r.readKeys(linesInAGeneration*340, line); len(fresh) != 1 || string(fresh[0].data) != string(line) {
			t.Fatalf("line %d was read as %v", n, fresh)
		}
		for ; count <= n; count++ {
			if id, _ := numbered(n - count); len(r.claim(nil, id)) != 1 {
				break
			}
		}
		return count
	}
	var counts []int
	for n := range 1000 {
		counts = append(counts, seen(ahead, n))
		if counts[n] < min(n+1, linesInAGeneration) || counts[n] > 2*linesInAGeneration {
			t.Fatalf("after line %d, the latest %d are there", n, counts[n])
		}
		if n >= lag && seen(behind, n-lag) != counts[n-lag] {
			t.Fatalf("at line %d, the readers differ", n-lag)
		}
	}
	if kept := slices.DeleteFunc(log.generations, func(g *generation) bool { return g == nil }); len(kept) > 3+lag/linesInAGeneration {
		t.Errorf("%d generations are kept", len(kept))
	}
}

func TestALineInTwoGenerationsIsClaimedOnce(t *testing.T) {
	r := new(sharedLog).newReader()
	id, line := numbered(1)
	for range 3 {
		r.readKeys(1, line)
		if whole, ambiguous := r.complete(id.prefix(minRandom)); whole != id || ambiguous || len(r.claim(nil, id)) != 1 {
			t.Errorf("ambiguous %v, lines %v", ambiguous, r.claim(nil, id))
		}
	}
}

const smallGeneration = 10_000

// shrink makes each limit that is set smallGeneration.
func (r *retention) shrink() {
	for _, limit := range []*int{&r.names, &r.keys, &r.keysAfterPackets} {
		*limit = min(*limit, smallGeneration)
	}
}

// otherKeys returns blocks that fill a small generation with the keys of sessions that are not captured.
func otherKeys(first int) (blocks []byte) {
	const lines = 10
	for n := range lines {
		blocks = append(blocks, ng.SecretsBlock(fmt.Sprintf("CLIENT_RANDOM %064x %0*d\n", first+n, smallGeneration/lines-300, 0))...)
	}
	return blocks
}

func TestHowFarAKeyMayBeFromItsHello(t *testing.T) {
	key, hello := ng.SecretsBlock(keyLines(1)), packetBlocks(segment(client, 0, tlsHello(1)))
	some, more, packet := otherKeys(0), otherKeys(1000), packetBlocks(segment(client, 0, nil))
	keepsKey := func(step *Trim, input []byte) bool {
		step.distributor.retention.shrink()
		var whole Whole
		var out []byte
		for _, batch := range new(run).batches(t, input) {
			step.Apply(batch)
			out = whole.Append(out, batch)
		}
		return testcap.Read(t, out).Secrets == keyLines(1)
	}
	for name, c := range map[string]struct {
		blocks                   [][]byte
		inStream, inRecordedFile bool
	}{
		"one generation before":  {[][]byte{key, packet, some, packet, ng.SecretsBlock(keyLines(2)), hello}, true, true},
		"two generations before": {[][]byte{key, some, packet, more, packet, ng.SecretsBlock(keyLines(2)), hello}, false, false},
		"in a long log before":   {[][]byte{key, some, more, ng.SecretsBlock(keyLines(2)), hello}, false, true},
		"in a long log after":    {[][]byte{hello, some, more, key}, true, true},
		"two generations after":  {[][]byte{hello, some, packet, more, packet, key}, true, false},
	} {
		input := capture(c.blocks...)
		if !keepsKey(NewTrim(Policy{}, false, &Shared{}), input) {
			t.Errorf("%s: a file lost the key", name)
		}
		if got := keepsKey(NewRecordingTrim(Policy{}, true), input); got != c.inStream {
			t.Errorf("%s: in a stream, kept is %v", name, got)
		}
		if got := keepsKey(NewRecordingTrim(Policy{}, false), input); got != c.inRecordedFile {
			t.Errorf("%s: in a recorded file, kept is %v", name, got)
		}
	}
}

func TestOnlyAStreamForgetsOldNames(t *testing.T) {
	const nameSize = 500
	var others [][]byte
	for n := range 2*smallGeneration/(nameSize+256) + 4 {
		others = append(others, namesBlock(fmt.Sprint("192.168.0.", n), strings.Repeat("x", nameSize)))
	}
	half := len(others) / 2
	input := capture(namesBlock("10.0.0.1", "old"), bytes.Join(others[:half+2], nil), namesBlock("10.0.0.9", "recent"),
		bytes.Join(others[half+2:], nil), packetBlocks(segment(client, 0, nil)))
	for stream, old := range map[bool]int{false: 1, true: 0} {
		for _, r := range []run{{stream: stream, writers: 3}, {stream: stream, trim: true}} {
			r.smallLogs = true
			for _, file := range r.split(t, input) {
				expectCounts(t, file, map[string]int{"old": old, "recent": 1, "xxxx": 0})
			}
		}
	}
}
