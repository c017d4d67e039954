package files

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// Earlier says what to do about outputs of an earlier run.
type Earlier uint8

// The choices.
const (
	Refuse Earlier = iota
	Delete
	Append
)

// A Set is the files that one input is split into. Each is named
// Prefix.BUCKET.EXTENSION, or Prefix.BUCKET.PART.EXTENSION from part 2 on.
type Set struct {
	// Dir is used as given. Below is an optional relative path under it that
	// capsplit made up, in which no symbolic link is followed.
	Dir, Below string
	Prefix     string
	Group      *group.Group
	Format     Format
	// Subdirs spreads the files over 256 subdirectories, by hash of the name.
	Subdirs bool
	// Shard limits the set to some of the buckets.
	Shard   session.JobShard
	Earlier Earlier
	// Readers limits who may read the files. Preflight narrows it to the readers of the files
	// that are replaced.
	Readers fsys.Readers
	// Live is set for an input that may never end. Pcapng secrets and names then
	// reach only the files that had packets shortly before them.
	Live bool
	// Exact, if not empty, lists the set's names in place of those of buckets.
	Exact []string

	found findings
	// treeDir is set if the set is in a Tree.
	treeDir *treeDir
}

// Path returns the directory that holds the set.
func (s *Set) Path() string {
	if s.Below == "" && s.Dir != "" {
		return filepath.Clean(s.Dir) // which does not allocate for a clean path
	}
	return filepath.Join(s.Dir, s.Below)
}

// Name returns the name, relative to Path, of one of a bucket's files. The first is part 1.
func (s *Set) Name(key *session.Key, part uint32) string {
	return string(s.appendName(nil, key, part-1, s.Format.extension()))
}

const subdirLength = len("ff/")

func (s *Set) appendName(dst []byte, key *session.Key, part uint32, extension string) []byte {
	start := len(dst)
	if s.Subdirs {
		dst = append(dst, 0, 0, filepath.Separator)
	}
	dst = s.Group.AppendName(append(append(dst, s.Prefix...), '.'), key)
	if part > 0 {
		dst = strconv.AppendUint(append(dst, '.'), uint64(part)+1, 10)
	}
	dst = append(dst, extension...)
	if s.Subdirs {
		copy(dst[start:], subdirName(subdirOf(dst[start+subdirLength:])))
	}
	return dst
}

// subdirOf returns the low byte of the name's XXH64. Users rely on it, so it must not change.
func subdirOf(name []byte) uint8 { return uint8(xxhash.Sum64(name)) }

func subdirName(number uint8) string {
	const digits = "0123456789abcdef"
	return string([]byte{digits[number>>4], digits[number&15]})
}

// owns reports whether this set could produce the name, which is relative to Path.
func (s *Set) owns(name string) bool {
	if len(s.Exact) > 0 {
		return slices.Contains(s.Exact, name)
	}
	extension := s.Format.extension()
	middle := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(name), s.Prefix+"."), extension)
	part := uint64(1)
	key, ok := s.Group.ParseName(middle) // which may have dots of its own
	if dot := strings.LastIndexByte(middle, '.'); !ok && dot >= 0 && fileTypes[s.Format.Type].hasParts {
		part, _ = strconv.ParseUint(middle[dot+1:], 10, 31) // nonsense fails the comparison below
		key, ok = s.Group.ParseName(middle[:dot])
	}
	return ok && part > 0 && s.Shard.Owns(&key) && s.Name(&key, uint32(part)) == name
}

// appendLongestName appends a name as long as any in the set.
func (s *Set) appendLongestName(dst []byte) []byte {
	if len(s.Exact) > 0 {
		return append(dst, slices.MaxFunc(s.Exact, func(a, b string) int { return len(a) - len(b) })...)
	}
	dst = append(append(dst, s.Prefix...), '.')
	for range s.Group.LongestName() {
		dst = append(dst, 'x')
	}
	return append(append(dst, ".99"...), s.Format.extension()...)
}

// family is the same for two sets that may produce the same name.
func (s *Set) family() string {
	if len(s.Exact) > 0 {
		return s.Exact[0]
	}
	return s.Prefix + "." + s.Group.Family() + s.Format.extension()
}

// soleKey returns the key of the set's only bucket, if it has only one.
func (s *Set) soleKey() *session.Key {
	if key, ok := s.Group.Sole(); ok && s.Shard.Owns(&key) {
		return new(key)
	}
	return nil
}

// PrefixOf returns the start of a file's name if the rest of it is one that some
// group and format could produce.
func PrefixOf(name string) (prefix string, ok bool) {
	stem := strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	extension := filepath.Ext(stem)
	if !slices.ContainsFunc(fileTypes[:], func(t fileType) bool { return t.extension == extension }) {
		return "", false
	}
	stem = strings.TrimSuffix(stem, extension)
	prefix, ok = cutBucketName(stem)
	if ok {
		return prefix, true
	}
	if _, err := strconv.ParseUint(strings.TrimPrefix(filepath.Ext(stem), "."), 10, 31); err != nil {
		return "", false
	}
	return cutBucketName(strings.TrimSuffix(stem, filepath.Ext(stem)))
}

// cutBucketName tries each dot, since the name of a bucket may have some.
func cutBucketName(stem string) (prefix string, ok bool) {
	for dot := strings.LastIndexByte(stem, '.'); dot >= 0; dot = strings.LastIndexByte(stem[:dot], '.') {
		// Asking every group is slow enough to matter for a folder of single sessions.
		if _, usual := group.Sessions().ParseName(stem[dot+1:]); usual || group.IsName(stem[dot+1:]) {
			return stem[:dot], true
		}
	}
	return "", false
}
