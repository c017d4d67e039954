package files_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

func sessionsCapture(count int) []byte {
	frames := make([][]byte, count)
	for i := range frames {
		frames[i] = testcap.UDP(fmt.Sprint("10.0.0.1:", 10000+i), "10.0.0.2:2", nil)
	}
	return testcap.Pcap(testcap.Packets(frames...))
}

// feed gives a writer a whole capture, and closes it.
func feed(t *testing.T, writer *files.Writers, capture []byte) {
	t.Helper()
	source, err := pcapio.NewReader(t.Context(), pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	_, err = split.Run(t.Context(), source, split.Options{}, writer.Sinks()...)
	_, closeErr := writer.Close()
	if err := errors.Join(err, closeErr, source.Close()); err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, set *files.Set, capture []byte) *files.Transaction {
	t.Helper()
	claim, err := set.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	writer, err := claim.Writers(files.Resources{Threads: 1}, files.Options{})
	if err != nil {
		t.Fatal(err)
	}
	feed(t, writer, capture)
	return claim
}

func glob(dir, template string) []string {
	paths, _ := filepath.Glob(filepath.Join(dir, template))
	return paths
}

const markers = ".capsplit-incomplete*"

func isVanished(err error) bool {
	_, vanished := errors.AsType[*files.VanishedError](err)
	return vanished
}

func TestOutputsThatAreTamperedWithAreNotFinished(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open marker cannot be removed here")
	}
	last := func(dir string) string { return slices.Max(glob(dir, "*.pcap")) }
	for name, tamper := range map[string]func(dir string) error{
		"removed": func(dir string) error { return os.Remove(last(dir)) },
		"cut":     func(dir string) error { return os.Truncate(last(dir), 24) },
		"replaced": func(dir string) error {
			path := last(dir)
			return errors.Join(os.Remove(path), os.WriteFile(path, []byte("x"), 0o666))
		},
		"no marker": func(dir string) error { return os.Remove(glob(dir, markers)[0]) },
		"moved":     func(dir string) error { return errors.Join(os.Rename(dir, dir+".old"), os.Mkdir(dir, 0o777)) },
	} {
		dir := filepath.Join(t.TempDir(), "out")
		claim := written(t, &files.Set{Dir: dir, Prefix: "in", Group: group.Sessions()}, sessionsCapture(3))
		if err := errors.Join(tamper(dir), claim.Release(true)); !isVanished(err) || len(glob(dir, markers)) != 1 {
			t.Errorf("a set, %s: the error is %v, and the markers are %v", name, err, glob(dir, markers))
		}

		dir = filepath.Join(t.TempDir(), "out")
		err := os.Mkdir(dir, 0o777)
		one, createErr := files.CreateOneFile(t.Context(), filepath.Join(dir, "one.pcap"), files.Format{}, fsys.TargetOptions{})
		if err := errors.Join(err, createErr); err != nil {
			t.Fatal(err)
		}
		feed(t, one.Writers, sessionsCapture(3))
		if err := errors.Join(tamper(dir), one.Release(true)); !isVanished(err) || len(glob(dir, markers)) != 1 {
			t.Errorf("one file, %s: the error is %v, and the markers are %v", name, err, glob(dir, markers))
		}
	}
}

func TestAMissingFileIsNoticedAmongThousands(t *testing.T) {
	capture := sessionsCapture(2200)
	for name, lost := range map[string]bool{"": false, "stranger.pcap": false, "in.UDP_10-0-0-1_12199_10-0-0-2_2.pcap": true} {
		dir := t.TempDir()
		claim := written(t, &files.Set{Dir: dir, Prefix: "in", Group: group.Sessions()}, capture)
		var err error
		if lost {
			err = os.Remove(filepath.Join(dir, name))
		} else if name != "" {
			err = os.WriteFile(filepath.Join(dir, name), nil, 0o666)
		}
		if err := errors.Join(err, claim.Release(true)); isVanished(err) != lost || !lost && err != nil {
			t.Errorf("%q: the error is %v", name, err)
		}
	}
}

func begunTree(t *testing.T, dir string, prefixes ...string) (*files.Tree, []*files.Set) {
	t.Helper()
	var sets []*files.Set
	for _, prefix := range prefixes {
		below, prefix := filepath.Split(prefix)
		sets = append(sets, &files.Set{Dir: dir, Below: below, Prefix: prefix, Group: group.Sessions(), Earlier: files.Delete})
	}
	tree := files.NewTree(sets, "folder", session.JobShard{})
	if err := errors.Join(files.Preflight(t.Context(), sets, nil), tree.Begin(t.Context())); err != nil {
		t.Fatal(err)
	}
	return tree, sets
}

// preflightAlone returns what a run on one input finds.
func preflightAlone(t *testing.T, dir, prefix string) (busy, unfinished bool) {
	t.Helper()
	set := &files.Set{Dir: dir, Prefix: prefix, Group: group.Sessions(), Earlier: files.Delete}
	err := files.Preflight(t.Context(), []*files.Set{set}, nil)
	busy = err != nil
	if busy && !strings.Contains(err.Error(), "another run") {
		t.Fatal(err)
	}
	return busy, set.Unfinished()
}

func TestOneMarkerStandsForAllSetsOfATree(t *testing.T) {
	dir, capture := t.TempDir(), sessionsCapture(2)
	tree, sets := begunTree(t, dir, "done", "failed", "lost", "sub/done")
	if busy, _ := preflightAlone(t, dir, "lost"); !busy || len(glob(dir, markers)) != 1 {
		t.Errorf("a set of the tree is not locked, or the markers are %v", glob(dir, markers))
	}
	if busy, unfinished := preflightAlone(t, dir, "other"); busy || unfinished {
		t.Error("another input may not share the directory")
	}
	for _, set := range sets {
		claim := written(t, set, capture)
		if len(glob(set.Path(), markers)) == 0 {
			t.Errorf("no marker stands in %s", set.Path())
		}
		if err := claim.Release(set.Prefix != "failed"); err != nil {
			t.Fatal(err)
		}
		set.Done()
	}
	removeErr := os.Remove(glob(dir, "lost.*")[1])
	if lost, err := tree.Release(true); removeErr != nil || !isVanished(err) || !slices.Equal(lost, sets[2:3]) {
		t.Errorf("%d sets are lost, with the errors %v and %v", len(lost), err, removeErr)
	}
	for prefix, want := range map[string]bool{"done": false, "failed": true, "lost": true} {
		if busy, unfinished := preflightAlone(t, dir, prefix); busy || unfinished != want {
			t.Errorf("%s: busy is %v, and unfinished %v", prefix, busy, unfinished)
		}
	}

	tree, sets = begunTree(t, dir, "failed", "lost")
	for _, set := range sets {
		if err := written(t, set, capture).Release(true); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := tree.Release(true); err != nil || len(glob(dir, markers))+len(glob(dir, "sub/"+markers)) != 0 {
		t.Errorf("after a run that finished, the markers are %v (error: %v)", glob(dir, markers), err)
	}
}

func TestTheSetsOfAKilledTreeStayUnfinished(t *testing.T) {
	dir, killed := t.TempDir(), t.TempDir()
	tree, _ := begunTree(t, dir, "a", "b")
	copyErr := os.CopyFS(killed, os.DirFS(dir))
	if _, err := tree.Release(true); err != nil || copyErr != nil {
		t.Fatal(err, copyErr)
	}
	if busy, unfinished := preflightAlone(t, killed, "b"); busy || !unfinished {
		t.Errorf("busy is %v, and unfinished %v", busy, unfinished)
	}
	tree, _ = begunTree(t, killed, "a", "c")
	_, err := tree.Release(true)
	if _, unfinished := preflightAlone(t, killed, "b"); err != nil || !unfinished || len(glob(killed, markers)) != 1 {
		t.Errorf("a later tree without b left the markers %v (error: %v)", glob(killed, markers), err)
	}
}
