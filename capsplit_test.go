package capsplit_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit"
	"github.com/capsplit/capsplit/internal/testcap"
)

const sample = "testdata/sample.pcap"

func collect[T any](t *testing.T, sequence func(func(T, error) bool)) (all []T) {
	t.Helper()
	for element, err := range sequence {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, element)
	}
	return all
}

func TestWrongUseIsATypedErrorAndWritesNothing(t *testing.T) {
	t.Parallel()
	in, dir, ctx := capsplit.Files(sample), t.TempDir(), t.Context()
	split := func(o capsplit.Options) error { _, err := in.Split(ctx, dir, o); return err }
	write := func(name string, o capsplit.Options) error {
		_, err := in.Write(ctx, filepath.Join(dir, name), o)
		return err
	}
	store := func(o capsplit.Options) error { _, err := in.Store(ctx, filepath.Join(dir, "x.capz"), o); return err }
	_, noInput := capsplit.Files().Split(ctx, dir, capsplit.Options{})
	_, noPath := in.Write(ctx, "", capsplit.Options{})
	for want, err := range map[string]error{
		"no input":                noInput,
		"name is empty":           noPath,
		"no group":                split(capsplit.Options{Group: "sessions"}),
		"--id: the list is empty": split(capsplit.Options{IDs: []uint64{}}),
		"-port: the value":        split(capsplit.Options{Ports: []string{""}}),
		"--idle must not be":      split(capsplit.Options{Idle: -time.Second}),
		"--shard":                 split(capsplit.Options{Shard: 1}),
		"ends before it begins":   split(capsplit.Options{Since: time.Unix(2, 0), Until: time.Unix(1, 0)}),
		"--sort cannot be used":   split(capsplit.Options{Sort: "bytes"}),
		"needs --archive":         split(capsplit.Options{Verify: true}),
		"slash":                   split(capsplit.Options{Prefix: "../up"}),
		"different formats":       write("x.pcap", capsplit.Options{Type: "L7"}),
		"-y npy":                  write("x", capsplit.Options{Type: "npy", FirstBytes: 10}),
		"-y cannot be used":       store(capsplit.Options{Type: "pcapng"}),
		"--mask cannot be used":   in.Info(ctx, capsplit.Options{Mask: []string{"ip"}}),
		"--limit must not be":     in.List(ctx, capsplit.Options{Limit: new(-1)}),
	} {
		if _, typed := errors.AsType[*capsplit.UsageError](err); !typed || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a UsageError with %q", err, want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%s was written", left[0].Name())
	}
}

func TestPacketsAreThoseThatWriteWrites(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcapng", testcap.Pcapng(testcap.Random(1, 9000, 300)))
	for _, o := range []capsplit.Options{{}, {Protocols: []string{"udp"}}, {FirstPackets: 2, SnapLength: 60, Mask: []string{"ip"}}, {Group: "host"}} {
		var written bytes.Buffer
		o.Stdout = &written
		if _, err := capsplit.Files(input).Write(t.Context(), "-", o); err != nil {
			t.Fatal(err)
		}
		want, err := testcap.Parse(written.Bytes())
		got := collect(t, capsplit.Files(input).Packets(t.Context(), o))
		if err != nil || len(got) == 0 || len(got) != len(want.Packets) {
			t.Fatalf("%+v: %d packets against %d (%v)", o, len(got), len(want.Packets), err)
		}
		for i, p := range want.Packets {
			if !bytes.Equal(got[i].Data, p.Frame) || !got[i].Time.Equal(p.Time) || !bytes.Contains(p.Frame, got[i].Payload) {
				t.Fatalf("%+v: packet %d differs", o, i)
			}
		}
	}
}

func TestALoopMayEndEarly(t *testing.T) {
	t.Parallel()
	in := capsplit.Files(testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(2, 20000, 300))))
	seen := 0
	for _, err := range in.Packets(t.Context(), capsplit.Options{}) {
		seen++
		if err != nil || seen == 3 {
			break
		}
	}
	for _, err := range in.Sessions(t.Context(), capsplit.Options{}) {
		seen++
		if err != nil || seen == 6 {
			break
		}
	}
	if seen != 6 {
		t.Errorf("the loops ran %d times", seen)
	}
}

func TestSessionsAreTheSameFromAnArchive(t *testing.T) {
	t.Parallel()
	archive, o := filepath.Join(t.TempDir(), "sample.capz"), capsplit.Options{Addresses: []string{"10.0.0.7"}}
	if _, err := capsplit.Files(sample).Store(t.Context(), archive, capsplit.Options{}); err != nil {
		t.Fatal(err)
	}
	want, got := collect(t, capsplit.Files(sample).Sessions(t.Context(), o)), collect(t, capsplit.Files(archive).Sessions(t.Context(), o))
	for i := range want {
		want[i].Input = archive
	}
	if len(want) != 7 || !reflect.DeepEqual(got, want) || got[0].CommunityID() != "1:vY0x2XE6k3QhSjq58PiNirTmzyA=" {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestFaultsAreToldApartByType(t *testing.T) {
	t.Parallel()
	whole := testcap.FileBytes(t, sample)
	broken := bytes.Clone(whole)
	copy(broken[24+16+60+8:], "\xff\xff\xff\x7f") // the second record's length
	cut, damaged := testcap.WriteTemp(t, "cut.pcap", whole[:len(whole)-5]), testcap.WriteTemp(t, "damaged.pcap", broken)
	o := capsplit.Options{Logger: slog.New(slog.DiscardHandler)}

	summary, err := capsplit.Files(cut).Split(t.Context(), t.TempDir(), o)
	if err != nil || len(summary.Warnings) != 1 || summary.Read != 136 {
		t.Errorf("cut off: %v, %+v", err, summary)
	}
	summary, err = capsplit.Files(damaged, sample).Split(t.Context(), t.TempDir(), o)
	if failed, ok := errors.AsType[*capsplit.InputError](err); !ok || failed.Input != damaged || !errors.Is(err, capsplit.ErrDamaged) || summary.Read != 138 || summary.ExitStatus != 3 {
		t.Errorf("damaged: %v, %+v", err, summary)
	}
	packets := 0
	for _, err = range capsplit.Files(damaged).Packets(t.Context(), o) {
		packets++
	}
	if packets != 2 || !errors.Is(err, capsplit.ErrDamaged) {
		t.Errorf("%d turns of the loop, and at last %v", packets, err)
	}
	if _, err := capsplit.Files("absent.pcap").Split(t.Context(), t.TempDir(), o); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("absent: %v", err)
	}
	o.Strict = true
	if _, err := capsplit.Files(cut).Split(t.Context(), t.TempDir(), o); !errors.Is(err, capsplit.ErrWarned) {
		t.Errorf("strict: %v", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := capsplit.Files(sample).Split(cancelled, t.TempDir(), o); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestAFailedWriterIsNotCountedAsWritten(t *testing.T) {
	t.Parallel()
	for _, packets := range []int{5, 20000} {
		input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(3, packets, 3)))
		summary, err := capsplit.Files(input).Write(t.Context(), "-", capsplit.Options{Stdout: failingWriter{}})
		if !errors.Is(err, io.ErrShortWrite) || summary.Written != 0 || summary.ExitStatus != 1 {
			t.Errorf("%d packets: %v, %+v", packets, err, summary)
		}
	}
}

func TestStdoutStaysOpen(t *testing.T) {
	t.Parallel()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := capsplit.Files(sample).Write(t.Context(), "-", capsplit.Options{Stdout: file}); err != nil {
			t.Fatal(err)
		}
	}
	if err := file.Close(); err != nil || !bytes.Equal(testcap.FileBytes(t, file.Name()), bytes.Repeat(testcap.FileBytes(t, sample), 2)) {
		t.Errorf("the file does not hold the capture twice (%v)", err)
	}
}

func TestProgressEndsAtItsTotal(t *testing.T) {
	t.Parallel()
	var last [3]int64
	o := capsplit.Options{Progress: func(bytes, total int64, packets uint64) { last = [3]int64{bytes, total, int64(packets)} }}
	size := int64(len(testcap.FileBytes(t, sample)))
	if _, err := capsplit.Files(sample).Split(t.Context(), t.TempDir(), o); err != nil || last != [3]int64{size, size, 137} {
		t.Errorf("the last call had %v (%v)", last, err)
	}
}
