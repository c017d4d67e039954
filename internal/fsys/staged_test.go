package fsys

import (
	"errors"
	"maps"
	"os"
	"runtime"
	"strings"
	"testing"
)

type files map[string]string

// setUp moves to a new directory with these files. A content of "->x" makes a link.
func setUp(t *testing.T, all files) {
	t.Chdir(t.TempDir())
	for name, content := range all {
		if target, isLink := strings.CutPrefix(content, "->"); isLink {
			if err := os.Symlink(target, name); err != nil {
				t.Skip("no symbolic links here:", err)
			}
			if _, err := os.Lstat(name); err != nil {
				t.Skip("Wine reports links that it has not made")
			}
		} else if err := os.WriteFile(name, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

func expect(t *testing.T, want files) {
	t.Helper()
	got := files{}
	entries, _ := os.ReadDir(".")
	for _, entry := range entries {
		content, _ := os.ReadFile(entry.Name())
		got[entry.Name()] = string(content)
		if target, err := os.Readlink(entry.Name()); err == nil {
			got[entry.Name()] = "->" + target
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the directory has %v, want %v", got, want)
	}
}

func TestWhatIsReplacedAndWhatIsNot(t *testing.T) {
	for name, c := range map[string]struct {
		before, after files // after is nil if nothing may change
		replace       bool
		input, err    string
	}{
		"new":                  {before: files{}, after: files{"a": "new"}},
		"exists":               {before: files{"a": "old"}, err: "a already exists"},
		"replaced":             {before: files{"a": "old", "a.part": "cut"}, replace: true, after: files{"a": "new"}},
		"unfinished":           {before: files{"a.part": "cut"}, err: "a.part is left from a run that did not finish"},
		"an input":             {before: files{"a": "old"}, replace: true, input: "a", err: "a is an input"},
		"from its own remains": {before: files{"a.part": "cut"}, replace: true, input: "a.part", after: files{"a": "new", "a.part": "cut"}},
		"a link by the user":   {before: files{"a": "->b", "b": "old"}, replace: true, after: files{"a": "->b", "b": "new"}},
		"a link in the way":    {before: files{"a.part": "->b", "b": "old"}, replace: true, err: "a link"},
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t, c.before)
			inputs := &Inputs{}
			inputs.AddPath(c.input)
			f, err := CreateStaged("a", c.replace, inputs)
			if err == nil {
				_, err = f.Write([]byte("new"))
				err = errors.Join(err, f.Commit(), f.Discard())
			}
			if (err == nil) != (c.err == "") || err != nil && !strings.Contains(err.Error(), c.err) {
				t.Errorf("got %v, want %q", err, c.err)
			}
			if c.after == nil {
				c.after = c.before
			}
			expect(t, c.after)
		})
	}
}

func TestASecondWriterIsRefusedAndALateFileIsKept(t *testing.T) {
	setUp(t, files{})
	first, err := CreateStaged("a", false, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := CreateStaged("a", true, nil); !errors.Is(err, ErrBeingWritten) {
		t.Errorf("got %v", err)
	}
	if err := errors.Join(os.WriteFile("a", []byte("late"), 0o644), first.Commit()); err == nil {
		t.Error("a file was replaced unasked")
	}
	expect(t, files{"a": "late", "a.part": ""})
}

func TestAFileThatLostItsNameNeitherRenamesNorRemovesAnother(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be deleted here")
	}
	for _, after := range []files{{}, {"a.part": "another run's"}} {
		setUp(t, files{})
		f, err := CreateStaged("a", false, nil)
		if err != nil {
			t.Fatal(err)
		}
		err = os.Remove("a.part")
		for name, content := range after {
			err = errors.Join(err, os.WriteFile(name, []byte(content), 0o644))
		}
		err = errors.Join(err, f.Commit(), f.Discard())
		if !errors.Is(err, ErrVanished) {
			t.Errorf("got %v", err)
		}
		expect(t, after)
	}
}
