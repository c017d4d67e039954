package metadata

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"
)

func numbered(n int) (Token, []byte) {
	random := binary.BigEndian.AppendUint64(make([]byte, randomSize-8), uint64(n))
	return newToken(clientRandom, random), fmt.Appendf(nil, "CLIENT_RANDOM %x 01\n", random)
}

func TestAnEndlessKeyLogKeepsItsLatestLines(t *testing.T) {
	const linesInAGeneration, lag = 10, 35
	log := KeyLog{limit: linesInAGeneration * 340}
	ahead, behind := log.NewReader(true), log.NewReader(true)
	// seen counts the latest lines that a reader has, once it has learnt the nth.
	seen := func(r *KeyLogReader, n int) (count int) {
		_, line := numbered(n)
		if fresh := r.Learn(TLS, line); len(fresh) != 1 || string(fresh[0].Text) != string(line) {
			t.Fatalf("line %d was learnt as %v", n, fresh)
		}
		for ; count <= n; count++ {
			if token, _ := numbered(n - count); len(r.Claim(nil, token)) != 1 {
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

func TestTheKeyLogOfAFileIsKeptWhole(t *testing.T) {
	log := KeyLog{limit: 1}
	r := log.NewReader(false)
	for n := range 10 {
		_, line := numbered(n)
		r.Learn(TLS, line)
	}
	if token, _ := numbered(0); len(r.Claim(nil, token)) != 1 {
		t.Error("the first line is gone")
	}
}

func TestALineInTwoGenerationsIsClaimedOnce(t *testing.T) {
	log := KeyLog{limit: 1}
	r := log.NewReader(true)
	token, line := numbered(1)
	r.Learn(TLS, line)
	r.Learn(TLS, line)
	if whole, ambiguous := r.Complete(token.Start(minRandom)); whole != token || ambiguous || len(r.Claim(nil, token)) != 1 {
		t.Errorf("ambiguous %v, lines %v", ambiguous, r.Claim(nil, token))
	}
}
