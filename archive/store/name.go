package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// The names in a store. Frozen.
const (
	markerFile    = ".capsplit-store"
	catalogueFile = ".capsplit-catalogue"
	hostsFile     = ".capsplit-hosts"
	ledgerFile    = ".capsplit-files"

	archiveSuffix = ".capz"
	// copySuffix is that of the copy in which an unfinished archive is finished.
	copySuffix = ".new" + archive.PartSuffix
	// stemShape has a 0 for each digit.
	stemShape    = "000000000-00000000T000000Z"
	numberDigits = 9
	maxNumber    = 999_999_999
)

// A name is that of an archive. The number comes first, so that names sort in the
// order of recording even if the clock is set back.
type name struct {
	number uint64
	// stamp has the digits of the first packet's date and time, in UTC.
	stamp uint64
}

func nameAt(number uint64, first pcapio.Time) name {
	const year0, year9999 = -62167219200, 253402300799
	t := time.Unix(min(max(first.Seconds, year0), year9999), 0).UTC()
	date, clock := t.Year()*1e4+int(t.Month())*100+t.Day(), t.Hour()*1e4+t.Minute()*100+t.Second()
	return name{number, uint64(date)*1e6 + uint64(clock)}
}

func (n name) String() string {
	return fmt.Sprintf("%0*d-%08dT%06dZ%s", numberDigits, n.number, n.stamp/1e6, n.stamp%1e6, archiveSuffix)
}

// seconds returns the time in the name.
func (n name) seconds() int64 {
	field := func(scale uint64) int { return int(n.stamp / scale % 100) }
	return time.Date(int(n.stamp/1e10), time.Month(field(1e8)), field(1e6), field(1e4), field(100), field(1), 0, time.UTC).Unix()
}

func (n name) compare(other name) int {
	if n.number != other.number {
		return cmp.Compare(n.number, other.number)
	}
	return cmp.Compare(n.stamp, other.stamp)
}

// forms is the set of files that exist of one archive.
type forms uint8

const (
	sealedForm forms = 1 << iota
	partForm
	copyForm
)

// parseName returns no form for a file that is not the store's.
func parseName(file string) (n name, form forms) {
	if len(file) < len(stemShape) {
		return n, 0
	}
	for i := range len(stemShape) {
		switch digit := uint64(file[i] - '0'); {
		case stemShape[i] != '0' && file[i] == stemShape[i]:
		case stemShape[i] != '0' || digit > 9:
			return n, 0
		case i < numberDigits:
			n.number = n.number*10 + digit
		default:
			n.stamp = n.stamp*10 + digit
		}
	}
	switch file[len(stemShape):] {
	case archiveSuffix:
		form = sealedForm
	case archiveSuffix + archive.PartSuffix:
		form = partForm
	case archiveSuffix + copySuffix:
		form = copyForm
	}
	return n, form
}

// Owns reports whether a store would take a file of this name for its own.
func Owns(file string) bool {
	_, form := parseName(file)
	return form != 0 || isBookkeeping(file)
}

func isBookkeeping(file string) bool {
	file = strings.TrimSuffix(file, archive.PartSuffix)
	return file == markerFile || file == catalogueFile || file == hostsFile || file == ledgerFile
}

// A listed is an archive that a directory has, in any of its forms.
type listed struct {
	name
	forms forms
}

// A listing is what a directory held.
type listing struct {
	// archives is in order of name.
	archives []listed
	others   []string
	// marked says that it has one of a recorder's own files.
	marked bool
}

// list asks for names only, which is several times faster than asking about each file.
func list(dir string) (l listing, err error) {
	const namesAtOnce, room = 256, 16
	if catalogue, err := os.Lstat(filepath.Join(dir, catalogueFile)); err == nil {
		l.archives = make([]listed, 0, min(catalogue.Size()/rowBytes, maxExpected)+room)
	}
	handle, err := os.Open(dir)
	if err != nil {
		return l, fsys.Explain("read the directory", dir, err)
	}
	defer handle.Close()
	for err == nil {
		var files []string
		files, err = handle.Readdirnames(namesAtOnce)
		for _, file := range files {
			l.add(file)
		}
	}
	if !errors.Is(err, io.EOF) {
		return l, fsys.Explain("read the directory", dir, err)
	}
	slices.Sort(l.others)
	l.archives = inOrder(l.archives)
	return l, nil
}

func (l *listing) add(file string) {
	switch n, form := parseName(file); {
	case form != 0:
		l.archives = append(l.archives, listed{n, form})
	case isBookkeeping(file):
		l.marked = true
	default:
		l.others = append(l.others, file)
	}
}

// inOrder sorts, and joins the forms of each archive.
func inOrder(all []listed) []listed {
	// Numbers are mostly consecutive, so swapping each archive to its place leaves the sort little to do.
	lowest := uint64(maxNumber)
	for i := range all {
		lowest = min(lowest, all[i].number)
	}
	for i := range all {
		for to := all[i].number - lowest; to < uint64(len(all)) && all[to].number != all[i].number; to = all[i].number - lowest {
			all[i], all[to] = all[to], all[i]
		}
	}
	slices.SortFunc(all, func(a, b listed) int { return a.compare(b.name) })
	joined := all[:0]
	for _, each := range all {
		if last := len(joined) - 1; last >= 0 && joined[last].name == each.name {
			joined[last].forms |= each.forms
		} else {
			joined = append(joined, each)
		}
	}
	return joined
}

// listSteadily is list for a directory in which a recorder may be at work. One
// listing can miss an archive that is renamed meanwhile. An archive is renamed only
// once, so a second listing has it.
func listSteadily(dir string) (listing, error) {
	const clockStep = 2 * time.Second // of the coarsest file systems
	before, beforeErr := os.Stat(dir)
	began := time.Now()
	l, err := list(dir)
	after, afterErr := os.Stat(dir)
	if err != nil || !l.marked && len(l.archives) == 0 || beforeErr != nil || afterErr != nil {
		return l, err
	}
	// A change within one step of the clock may leave the directory's time as it was.
	changed := after.ModTime()
	if changed.Equal(before.ModTime()) && (changed.Before(began.Add(-clockStep)) || !isRecording(dir)) {
		return l, nil
	}
	again, err := list(dir)
	var newest uint64
	if len(l.archives) > 0 {
		newest = l.archives[len(l.archives)-1].number
	} else if len(again.archives) > 0 {
		newest = again.archives[0].number
	}
	for _, each := range again.archives {
		if each.number <= newest+1 { // the second listing may have missed one in its turn
			l.archives = append(l.archives, each)
			newest = max(newest, each.number)
		}
	}
	l.archives = inOrder(l.archives)
	return l, err
}
