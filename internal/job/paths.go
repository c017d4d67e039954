package job

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/session"
)

// standardInputName stands for the file name of standard input, as in SplitCap.
const standardInputName = "SplitCap"

func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return filepath.Clean(path)
}

// resolved is absolute, with links followed if the path exists.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(absolute(path)); err == nil {
		return target
	}
	return absolute(path)
}

// resolvedParent is absolute, with the links on the way to its last element followed.
func resolvedParent(path string) string {
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

// within reports whether an absolute path is dir or lies below it.
func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && (relative == "." || filepath.IsLocal(relative))
}

// baseName also names "." and "..", by the directory that they stand for.
func baseName(path string) string {
	name := filepath.Base(path)
	if name == "." || name == ".." || runtime.GOOS == "windows" {
		name = filepath.Base(absolute(path))
	}
	if path == Standard || name == string(filepath.Separator) {
		return standardInputName
	}
	return name
}

// comparablePath returns the same string for two paths that this system's usual file
// systems take for one.
func comparablePath(path string) string {
	if runtime.GOOS == "windows" || runtime.GOOS == "darwin" {
		return strings.ToLower(path)
	}
	return path
}

// fallbackSuffix makes another name for a default directory whose usual one is taken.
const fallbackSuffix = ".split"

// usualDirectory is the argument's name less its last extension.
func usualDirectory(argument string) string {
	name := baseName(argument)
	if dir := strings.TrimSuffix(name, filepath.Ext(name)); strings.Trim(dir, ".") != "" {
		return dir
	}
	return name + fallbackSuffix
}

// defaultDirectory is the usual one, in the current directory, unless that is a
// file or a link, or would mix outputs with inputs.
func defaultDirectory(argument string, inputs []*input) string {
	dir := usualDirectory(argument)
	info, err := os.Lstat(dir)
	if err != nil {
		return dir
	}
	taken, place := !info.IsDir(), resolved(dir)
	for _, in := range inputs {
		taken = taken || in.path != Standard && within(place, resolvedParent(in.path))
	}
	if taken {
		return dir + fallbackSuffix
	}
	return dir
}

// commonRoot returns the deepest directory that holds all the arguments.
func commonRoot(inputs []*input) (root string) {
	for i, in := range inputs {
		if i > 0 && in.argument == inputs[i-1].argument {
			continue
		}
		dir := absolute(in.argument)
		if !in.inDirectory() {
			dir = filepath.Dir(dir)
		}
		if root == "" {
			root = dir
		}
		for !within(root, dir) && filepath.Dir(root) != root {
			root = filepath.Dir(root)
		}
	}
	return root
}

// mirrored returns the input's directory relative to root.
func mirrored(root string, in *input) string {
	dir := filepath.Dir(absolute(in.path))
	if relative, err := filepath.Rel(root, dir); err == nil {
		return relative
	}
	return strings.ReplaceAll(dir, ":", "") // on another drive
}

// shardedName puts a shard's number into the name of a single-file output, ahead
// of the extensions that tell its format: out.pcap.gz becomes out.shard2.pcap.gz.
func shardedName(path string, shard session.JobShard) string {
	if shard.Count == 0 || path == "" || path == Standard {
		return path
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() || IsStandardOutput(path) {
		return path
	}
	stem := path
	if last := filepath.Ext(path); strings.EqualFold(last, ".gz") || strings.EqualFold(last, ".zst") {
		stem = strings.TrimSuffix(path, last)
	}
	stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	return fmt.Sprintf("%s.shard%d%s", stem, shard.Index, path[len(stem):])
}

// IsStandardOutput reports whether a path is "-", or another name for standard output.
func IsStandardOutput(path string) bool {
	named, err := os.Stat(path)
	standard, standardErr := os.Stdout.Stat()
	if path == Standard || err != nil || standardErr != nil {
		return path == Standard
	}
	// On Windows, devices and pipes have no identity, so NUL would pass for the console.
	return fsys.SameFile(named, standard) && (runtime.GOOS != "windows" || named.Mode().IsRegular())
}

// SamePlace reports whether two outputs are one, whether or not it exists yet.
func SamePlace(a, b string) bool {
	if a == Standard || b == Standard {
		return IsStandardOutput(a) && IsStandardOutput(b)
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	if firstErr == nil && secondErr == nil && first.Mode().IsRegular() {
		return fsys.SameFile(first, second)
	}
	return comparablePath(resolvedParent(resolved(a))) == comparablePath(resolvedParent(resolved(b)))
}

// RefuseLink is for a path that capsplit made up, which must not lead elsewhere.
func RefuseLink(path string) error {
	if info, err := os.Lstat(path); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a symbolic link, which capsplit follows only in a path that you give; move it away, or choose another place", path)
	}
	return nil
}
