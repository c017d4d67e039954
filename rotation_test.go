package capsplit_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

const cutName = "cut.example"

// cutMessages returns the frames of sessions whose names lie across two segments, before and after that place.
func cutMessages() (before, after [][]byte, sessions int) {
	hello, request := testcap.Hello{Name: cutName, Padding: 600}.Record(), testcap.HTTPRequest(cutName)
	for i, c := range []struct {
		message   []byte
		at        int
		handshake bool
	}{{hello, 300, true}, {hello, 300, false}, {hello, 2, true}, {request, bytes.Index(request, []byte(cutName)) + 3, true}, {request, 6, false}} {
		client := fmt.Sprintf("10.0.0.1:%d", 5000+i)
		if c.handshake {
			before = append(before, testcap.Handshake(client, "10.0.0.2:443")...)
		}
		before = append(before, testcap.Segments(client, "10.0.0.2:443", c.message[:c.at], c.at)...)
		after = append(after, testcap.TCP(client, "10.0.0.2:443", testcap.Segment{Seq: uint32(1 + c.at), Ack: 1, Flags: "A", Payload: c.message[c.at:]}))
		sessions++
	}
	return before, after, sessions
}

func packetsAt(second int, frames ...[]byte) []testcap.Packet {
	packets := testcap.Packets(frames...)
	for i := range packets {
		packets[i].Time = testcap.Start.Truncate(time.Minute).Add(time.Duration(second) * time.Second)
	}
	return packets
}

// A store of over 64 MiB is searched through its indexes.
func TestALargeStoreHasTheNamesThatARotationCutInTwo(t *testing.T) {
	t.Parallel()
	before, after, sessions := cutMessages()
	packets, noise, payload := slices.Concat(packetsAt(59, before...), packetsAt(61, after...)), rand.NewChaCha8([32]byte{}), make([]byte, 60000)
	for i := range 1200 {
		_, _ = noise.Read(payload)
		packets = append(packets, packetsAt(120+i/10, testcap.UDP("10.0.0.3:9", "10.0.0.4:9", payload))...)
	}
	ctx, store := context.Background(), filepath.Join(t.TempDir(), "store")
	capture := testcap.WriteTemp(t, "a.pcap", testcap.Pcap(packets))
	if _, err := capsplit.Files(capture).Record(ctx, store, capsplit.RecordOptions{RotateTime: time.Minute}, capsplit.Options{}); err != nil {
		t.Fatal(err)
	}
	if found := collect(t, capsplit.Files(store).Sessions(ctx, capsplit.Options{Names: []string{cutName}})); len(found) != sessions {
		t.Errorf("%d sessions have the name, want %d", len(found), sessions)
	}
}

func TestMergedArchivesHaveTheNamesThatTheirEndsCutInTwo(t *testing.T) {
	t.Parallel()
	before, after, _ := cutMessages()
	ctx, dir := context.Background(), t.TempDir()
	for i, frames := range [][][]byte{before, after} {
		capture := testcap.WriteTemp(t, "a.pcap", testcap.Pcap(packetsAt(i, frames...)))
		if _, err := capsplit.Files(capture).Store(ctx, filepath.Join(dir, fmt.Sprint(i, ".capz")), capsplit.Options{}); err != nil {
			t.Fatal(err)
		}
	}
	var overview strings.Builder
	if err := capsplit.Files(dir).Info(ctx, capsplit.Options{Merge: true, Stdout: &overview}); err != nil || !strings.Contains(overview.String(), cutName) {
		t.Errorf("the error is %v, and the overview should have %s:\n%s", err, cutName, &overview)
	}
}
