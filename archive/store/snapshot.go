package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/notice"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/filter"
)

// A Snapshot is a store as it was at one moment. Each reading gives the same
// packets, less those of the archives that have been deleted since. It holds no
// descriptor, and does not change.
type Snapshot struct {
	dir       string
	entries   []entry
	others    []string
	recording bool
}

// Open takes a snapshot of a store. It returns nil if the directory is not one. A directory
// is a store if it has a recorder's own files, or else if all its captures are named as archives of a store.
func Open(ctx context.Context, dir string) (*Snapshot, error) {
	rows := make(chan []entry, 1)
	go func() { rows <- readCatalogue(dir) }() // in a large store, this and the listing are most of a short query
	l, err := listSteadily(dir)
	catalogued := <-rows
	hasOnlyArchives := len(l.archives) > 0 && !slices.ContainsFunc(l.others, LooksLikeCapture)
	if err != nil || !l.marked && !hasOnlyArchives {
		return nil, err
	}
	s := &Snapshot{dir: dir, others: l.others, recording: isRecording(dir)}
	s.entries = entriesOf(l.archives, catalogued)
	const noticeable = 100
	if uncatalogued := s.completeEntries(ctx, l.archives); uncatalogued > noticeable && !s.recording {
		notice.Note(ctx, fmt.Sprintf("the catalogue of %s lacks %s, which makes queries slower; the next capsplit record adds them", dir, units.Counted(uncatalogued, "archive")))
	}
	return s, ctx.Err()
}

// completeEntries inspects the archives that the catalogue does not describe, and drops
// those that have gone. It returns how many indexes it had to read.
func (s *Snapshot) completeEntries(ctx context.Context, archives []listed) (indexesRead uint64) {
	trusted := s.fitsCatalogue()
	kept := s.entries[:0]
	for i, e := range s.entries {
		found := true
		if !trusted || !e.has(indexed) {
			e, found = s.inspect(ctx, archives[i])
			if e.has(indexed) {
				indexesRead++
			}
		}
		if found {
			kept = append(kept, e)
		}
	}
	s.entries = kept
	return indexesRead
}

// LooksLikeCapture reports whether a file's name is that of a capture or an archive.
func LooksLikeCapture(file string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(file), ".")[1:], func(extension string) bool {
		return strings.HasPrefix(extension, "pcap") || slices.Contains([]string{"capz", "cap", "dmp", "ntar"}, extension)
	}) && !strings.HasPrefix(file, ".") && !strings.HasSuffix(file, archive.SidecarSuffix)
}

// fitsCatalogue reports whether the first and the last catalogued archive have the sizes
// on record. If not, the archives were replaced by others of the same names.
func (s *Snapshot) fitsCatalogue() bool {
	fits := func(e entry) bool {
		info, err := os.Stat(s.path(e.name))
		return err != nil || info.Size() == e.size
	}
	first := slices.IndexFunc(s.entries, func(e entry) bool { return e.has(indexed) })
	for _, e := range slices.Backward(s.entries) {
		if e.has(indexed) {
			return fits(e) && fits(s.entries[first])
		}
	}
	return true
}

// inspect makes the entry of an archive that the catalogue lacks.
func (s *Snapshot) inspect(ctx context.Context, l listed) (e entry, found bool) {
	path := s.path(l.name)
	if l.forms&sealedForm == 0 {
		// The lock is asked about first: a part that is not live has its final size.
		isLive := isLocked(path + archive.PartSuffix)
		if info, err := os.Stat(path + archive.PartSuffix); err == nil {
			e = unknownEntry(l.name, info.Size())
			e.traits |= unfinished
			if isLive {
				e.traits |= live
			}
			return e, info.Mode().IsRegular()
		}
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() || ctx.Err() != nil {
		return e, false
	}
	if e, err = describe(ctx, path, l.name, nil); err != nil {
		e = unknownEntry(l.name, 0) // reading it says why
	}
	return e, true
}

func (s *Snapshot) path(n name) string { return filepath.Join(s.dir, n.String()) }

// Len returns the number of archives.
func (s *Snapshot) Len() int { return len(s.entries) }

// Slice returns a snapshot of the archives from the position first up to end.
func (s *Snapshot) Slice(first, end int) *Snapshot {
	return &Snapshot{dir: s.dir, entries: s.entries[first:end], recording: s.recording}
}

// WarnOfLosses gives the warning of lost packets that a reading of the whole store
// would give. It is for a caller that has answered from the indexes alone.
func (s *Snapshot) WarnOfLosses(ctx context.Context) {
	s.warnOfMissing(ctx, s.lossesWithin(&filter.Selection{}))
}

// Times calls use with the earliest and latest time of each indexed archive, widened to whole seconds.
func (s *Snapshot) Times(use func(filter.Span)) {
	for i := range s.entries {
		if e := &s.entries[i]; e.has(indexed) && e.packets > 0 {
			use(filter.Span{First: pcapio.Time{Seconds: e.earliest}, Last: pcapio.Time{Seconds: e.latest, Nanos: 1e9 - 1}})
		}
	}
}

// Size returns the size of all archives together.
func (s *Snapshot) Size() (bytes int64) {
	for i := range s.entries {
		bytes += s.entries[i].size
	}
	return bytes
}

// Others returns the names of the files in the directory that are not the store's.
func (s *Snapshot) Others() []string { return s.others }

// Unnumbered says why the numbers of packets and sessions may differ from one
// query to the next, or returns "" if they count from the first packet ever recorded.
func (s *Snapshot) Unnumbered() string {
	switch last := len(s.entries) - 1; {
	case s.recording:
		return "is being recorded"
	case last >= 0 && (s.entries[0].number != 1 || s.entries[last].number > uint64(len(s.entries))):
		return "has had archives deleted"
	}
	return ""
}

// MayBePruned reports whether a recorder is running, or the last one had a budget.
func (s *Snapshot) MayBePruned() bool { return s.recording || readSettings(s.dir).Keep != Limit{} }

// Files returns the paths of all archives as they were listed, in order.
func (s *Snapshot) Files() (paths []string) {
	for i := range s.entries {
		path := s.path(s.entries[i].name)
		if s.entries[i].has(unfinished) {
			path += archive.PartSuffix
		}
		paths = append(paths, path)
	}
	return paths
}
