package archive

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/index/column"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// small returns a capture, and an archive of it with a few segments.
func small(t testing.TB) (capture, archive []byte) {
	var frames [][]byte
	for i := range 16 {
		frames = append(frames, testcap.UDP("10.0.0.1:53", []string{"10.0.0.2:1", "10.0.0.3:2", "10.0.0.4:3"}[i%5%3], []byte{byte(i)}))
	}
	capture = richPcapng(testcap.Packets(frames...))
	return capture, store(t, capture, Options{Group: "host", sizes: sizes{segmentBytes: 600, partBytes: 200, runPostings: 12}})
}

var smallQuery = Query{Selection: filter.Selection{Ports: []filter.PortRange{{First: 3, Last: 3}}}}

// checkSalvage wants the packets of exactly the segments that are intact.
func checkSalvage(t *testing.T, damaged []byte, all []testcap.Packet, segments []storedSegment, intact func(storedSegment) bool) []Loss {
	t.Helper()
	var want []testcap.Packet
	for _, s := range segments {
		if intact(s) {
			want = append(want, all[s.firstPacket:s.endPacket]...)
		}
	}
	capture, losses, err := salvage(t, pipe(damaged))
	if want == nil && err != nil {
		return nil
	}
	if got, _ := testcap.Parse(capture); err != nil || len(losses) == 0 || !reflect.DeepEqual(got.Packets, want) {
		t.Fatalf("salvaged %d packets, want %d; losses %+v, error %v", len(got.Packets), len(want), losses, err)
	}
	return losses
}

func TestEveryFlippedByteIsNoticed(t *testing.T) {
	t.Parallel()
	capture, archive := small(t)
	packets, segments := testcap.Read(t, capture).Packets, segmentsOf(t, archive)
	path := save(t, "a.capz", archive)
	selected := must(query(t, input(t, path), smallQuery))(t)
	if !selected.narrowed || len(segments) < 4 {
		t.Fatalf("narrowed: %v, with %d segments", selected.narrowed, len(segments))
	}
	file := must(os.OpenFile(path, os.O_WRONLY, 0))(t)
	defer file.Close()
	for at := range archive {
		damaged := slices.Clone(archive)
		damaged[at] ^= 1 << (at % 8)
		if _, err := VerifyArchive(t.Context(), pipe(damaged)); !isDamage(err) {
			t.Fatalf("byte %d: Verify gave %v", at, err)
		}
		must(file.WriteAt(damaged, 0))(t)
		got, err := query(t, input(t, path), smallQuery)
		if !bytes.HasPrefix(selected.capture, got.capture) || !isDamage(err) && got.differsFrom(selected) != nil {
			t.Fatalf("byte %d: a query gave packets %v, error %v", at, got.numbers, err)
		}
		lost := 0
		losses := checkSalvage(t, damaged, packets, segments, func(s storedSegment) bool {
			if at >= s.start && at < s.end {
				lost = s.endPacket - s.firstPacket
			}
			return at < s.start || at >= s.end
		})
		if l := losses[0]; len(losses) > 1 || int(l.Packets) != lost || int64(at) < l.Offset || int64(at) >= l.Offset+l.Length {
			t.Fatalf("byte %d: losses %+v, want %d packets", at, losses, lost)
		}
	}
}

func TestEveryCutKeepsTheWholeSegments(t *testing.T) {
	t.Parallel()
	capture, archive := small(t)
	packets, segments := testcap.Read(t, capture).Packets, segmentsOf(t, archive)
	path := save(t, "a.capz", archive)
	for size := len(archive) - 1; size >= len(magic); size-- {
		whole := 0
		losses := checkSalvage(t, archive[:size], packets, segments, func(s storedSegment) bool {
			if s.end <= size {
				whole = s.endPacket
			}
			return s.end <= size
		})
		if whole > 0 && (len(losses) != 1 || !losses[0].Unbounded || int(losses[0].FirstPacket) != whole) {
			t.Fatalf("cut at %d: losses %+v", size, losses)
		}
		check(t, os.Truncate(path, int64(size)))
		got, err := query(t, input(t, path), Query{})
		if !isDamage(err) || len(got.numbers) != whole || !bytes.HasPrefix(capture, got.capture) {
			t.Fatalf("cut at %d: read %d packets of %d, error %v", size, len(got.numbers), whole, err)
		}
	}
}

func TestSegmentsThatMovedAreDamageButCanBeSalvaged(t *testing.T) {
	capture, archive := small(t)
	packets, segments := testcap.Read(t, capture).Packets, segmentsOf(t, archive)
	second := segments[1]
	for name, c := range map[string]struct {
		damaged []byte
		intact  func(storedSegment) bool
	}{
		"one removed":   {slices.Concat(archive[:second.start], archive[second.end:]), func(s storedSegment) bool { return s != second }},
		"bytes removed": {slices.Concat(archive[:second.end-30], archive[second.end-9:]), func(s storedSegment) bool { return s != second }},
		"one repeated":  {slices.Concat(archive[:second.end], archive[second.start:]), func(storedSegment) bool { return true }},
		"start zeroed":  {slices.Concat(make([]byte, second.end), archive[second.end:]), func(s storedSegment) bool { return s.start > second.start }},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := VerifyArchive(t.Context(), pipe(c.damaged)); err == nil {
				t.Error("Verify found nothing")
			}
			checkSalvage(t, c.damaged, packets, segments, c.intact)
		})
	}
	if _, err := VerifyArchive(t.Context(), pipe(slices.Concat(archive, archive))); !isDamage(err) {
		t.Errorf("two archives end to end gave %v", err)
	}
}

func TestACapturedArchiveIsNotSalvagedAsOurs(t *testing.T) {
	_, inner := small(t)
	packets := testcap.Packets(testcap.ARP("10.0.0.1", "10.0.0.2"), testcap.UDP("10.0.0.1:1", "10.0.0.2:2", inner), testcap.ARP("10.0.0.3", "10.0.0.4"))
	capture := testcap.Pcap(packets)
	archive := store(t, capture, Options{Level: Raw, sizes: sizes{segmentBytes: 200}})
	segments := segmentsOf(t, archive)
	archive[segments[1].start+bodyAt]++
	checkSalvage(t, archive, testcap.Read(t, capture).Packets, segments, func(s storedSegment) bool { return s != segments[1] })
}

func TestWhatIsNewerIsRefusedByName(t *testing.T) {
	for want, body := range map[string][]byte{
		"pipe has format version 2, and this capsplit reads version 1; upgrade capsplit": column.AppendNumbers(nil, 2),
		"pipe uses features (0x4) that this capsplit does not know; upgrade capsplit":    column.AppendNumbers(nil, 1, 4, 0),
	} {
		archive := appendEnvelope(nil, archiveTag, body)
		_, openErr := Open(t.Context(), pipe(archive), Query{})
		_, salvageErr := Salvage(t.Context(), pipe(archive))
		for _, err := range []error{openErr, salvageErr} {
			if _, ok := errors.AsType[*versionError](err); !ok || err.Error() != want {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}

func TestUnknownEnvelopesAreSkipped(t *testing.T) {
	capture := testcap.Pcap(awkward(1, 30))
	var archive bytes.Buffer
	w := NewWriter(&archive, Options{})
	w.segments.out.writeEnvelope("news", []byte("of a later release"))
	check(t, fill(t, w, capture, 0))
	if got, err := query(t, pipe(archive.Bytes()), Query{}); err != nil || !bytes.Equal(got.capture, capture) {
		t.Errorf("read %d bytes of %d, error %v", len(got.capture), len(capture), err)
	}
	if _, losses, err := salvage(t, pipe(archive.Bytes())); err != nil || losses != nil {
		t.Errorf("losses %+v, error %v", losses, err)
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	capture := testcap.Pcap(awkward(1, 30))
	_, verifyErr := VerifyArchive(t.Context(), pipe(capture))
	_, _, salvageErr := salvage(t, pipe(capture))
	_, openErr := Open(t.Context(), input(t, indexed(t, capture, SidecarOptions{})+SidecarSuffix), Query{})
	for want, err := range map[string]error{"not a capsplit archive": verifyErr, "the index of a capture": openErr} {
		if other, ok := errors.AsType[*pcapio.NotCaptureError](err); !ok || other.What != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if salvageErr == nil || salvageErr.Error() != verifyErr.Error() {
		t.Errorf("got %v, want %v", salvageErr, verifyErr)
	}
}
