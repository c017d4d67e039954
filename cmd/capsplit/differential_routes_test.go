package main_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/capsplit/capsplit/archive"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
)

const statusFailed, statusUsage = 1, 2

// A route is one way for a capture's packets to reach the program. Its name is
// that of the folder which holds its input.
type route string

const (
	fromFile            route = "plain"
	fromPipe            route = "pipe"
	fromArchive         route = "archive"
	fromPipedArchive    route = "archive-of-pipe"
	fromSidecar         route = "sidecar"
	fromJoined          route = "joined"
	fromPieces          route = "pieces"
	fromIndexedPieces   route = "indexed-pieces"
	fromFirstSection    route = "first-section"
	fromStore           route = "store"
	fromReleasedArchive route = "released-archive"
	fromReleasedSidecar route = "released-sidecar"
)

func (r route) merges() bool { return r == fromPieces || r == fromIndexedPieces }

// reference returns the route whose output this one's must equal. A merge of
// pcapng files is one section, so it is held to the file that it writes, and that
// file to the capture's packets. A query does not open a store's archives only for their
// section headers, interfaces or statistics, so the store is made of a capture with few of those.
func (r route) reference() route {
	switch {
	case r.merges():
		return fromJoined
	case r == fromStore:
		return fromFirstSection
	}
	return fromFile
}

// inputs makes each route's files when they are first needed.
type inputs struct {
	t       *testing.T
	capture testcap.Varied
	data    []byte
	seed    uint64
	dir     string
	ready   map[route]bool
	rows    [][]string
}

func newInputs(t *testing.T, capture testcap.Varied, seed uint64) *inputs {
	in := &inputs{t: t, capture: capture, data: capture.Bytes(), seed: seed, dir: t.TempDir(), ready: map[route]bool{}}
	for name, content := range optionFiles {
		in.check(os.WriteFile(filepath.Join(in.dir, name), []byte(content), 0o600))
	}
	in.check(os.WriteFile(filepath.Join(in.dir, "events"), eventsOf(capture.Packets()), 0o600))
	return in
}

func (in *inputs) check(err error) {
	in.t.Helper()
	if err != nil {
		in.t.Fatal(err)
	}
}

// source returns the arguments that name a route's input, relative to a folder beside the route's.
func (in *inputs) source(r route) []string {
	dir := "../" + string(r)
	if !in.ready[r] {
		in.ready[r] = true
		in.check(os.Mkdir(filepath.Join(in.dir, string(r)), 0o777))
		in.prepare(r, filepath.Join(in.dir, string(r)))
	}
	switch {
	case r == fromPipe:
		return []string{"-r", "-"}
	case r.merges():
		return []string{"-r", dir, "--merge"}
	}
	return []string{"-r", dir + "/in"}
}

func (in *inputs) prepare(r route, dir string) {
	random := rand.New(rand.NewPCG(in.seed, uint64(len(r))))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	write := func(name string, data []byte) { in.check(os.WriteFile(filepath.Join(dir, name), data, 0o666)) }
	program := "capsplit"
	if r == fromReleasedArchive || r == fromReleasedSidecar {
		program = *release
	}
	secondary := "--no-secondary-index=" + oneOf("false", "false", "true")
	index := func(name string) { in.must(dir, nil, program, "index", name, secondary) }
	store := func(name string, stdin io.Reader, args ...string) {
		in.must(dir, stdin, program, append(args, "--archive", name+".capz", secondary, "--compress", oneOf("zstd", "zstd", "none"), "--threads", oneOf("1", "2", "32"))...)
		in.check(os.Rename(filepath.Join(dir, name+".capz"), filepath.Join(dir, name)))
	}
	switch r {
	case fromFile, fromPipe:
		write("in", in.data)
	case fromArchive, fromReleasedArchive:
		store("in", nil, in.source(fromFile)...)
	case fromPipedArchive:
		store("in", in.slowPipe(), "-r", "-", "--flush", "1ms")
	case fromSidecar, fromReleasedSidecar:
		write("in", in.data)
		index("in")
	case fromFirstSection:
		write("in", in.capture.FirstSection().Bytes())
	case fromStore:
		in.must(dir, nil, program, "record", "in", in.source(fromFirstSection)[1], secondary, "--rotate", in.tinyRotation(random))
		in.leaveUnfinished(filepath.Join(dir, "in"), random.IntN(3))
	case fromJoined:
		in.join(dir)
	case fromPieces, fromIndexedPieces:
		dealer := rand.New(rand.NewPCG(in.seed, 0))
		// More than 8 overlapping inputs are merged in another way.
		for i, piece := range in.capture.Pieces(dealer, []int{2, 2, 3, 11}[dealer.IntN(4)], dealer.IntN(2) == 0) {
			name := fmt.Sprintf("%02d", i)
			write(name, piece.Bytes())
			if r == fromIndexedPieces && random.IntN(2) == 0 {
				store(name, nil, "-r", name)
			} else if r == fromIndexedPieces {
				index(name)
			}
		}
	}
}

// tinyRotation returns a size that cuts the capture into as many as 60 archives,
// so that most sessions and many messages lie in several.
func (in *inputs) tinyRotation(random *rand.Rand) string {
	archives := 2 + random.IntN(59)
	return fmt.Sprint(1+len(in.capture.FirstSection().Bytes())/archives/1024, "K")
}

// leaveUnfinished makes some of a store's last archives look as if their recorder had not sealed them.
func (in *inputs) leaveUnfinished(store string, count int) {
	archives, err := filepath.Glob(filepath.Join(store, "*.capz"))
	in.check(err)
	for _, path := range archives[max(0, len(archives)-count):] {
		in.check(os.Rename(path, path+".part"))
	}
}

func (in *inputs) join(dir string) {
	kind := "pcap"
	if in.capture.Pcapng {
		kind = "pcapng"
	}
	in.must(dir, nil, "capsplit", append(in.source(fromPieces), "-y", kind, "-w", "in")...)
	got, want := testcap.ReadFile(in.t, filepath.Join(dir, "in")).Packets, in.capture.Packets()
	if !slices.EqualFunc(got, want, func(a, b testcap.Packet) bool {
		a.Interface = b.Interface
		return reflect.DeepEqual(a, b)
	}) {
		in.t.Fatalf("the %d packets of the merged pieces are not the capture's %d", len(got), len(want))
	}
}

// slowPipe yields the capture in a few uneven parts, with a pause before each.
func (in *inputs) slowPipe() io.Reader {
	return &slowReader{data: in.data, most: len(in.data)/3 + 1, random: rand.New(rand.NewPCG(in.seed, 1))}
}

type slowReader struct {
	data       []byte
	most, part int
	random     *rand.Rand
}

func (s *slowReader) Read(p []byte) (int, error) {
	if len(s.data) == 0 {
		return 0, io.EOF
	}
	if s.part == 0 {
		s.part = min(len(s.data), 1+s.random.IntN(1+s.random.IntN(s.most)))
		pause := time.Millisecond
		if s.random.IntN(20) == 0 {
			pause = 70 * time.Millisecond // longer than the program waits for a full batch
		}
		time.Sleep(pause)
	}
	n := copy(p, s.data[:s.part])
	s.data, s.part = s.data[n:], s.part-n
	return n, nil
}

// facts returns the values that options may name, all of one session so that
// several selections still keep something.
func (in *inputs) facts(random *rand.Rand) map[string]string {
	if in.rows == nil {
		args := append([]string{"list", "--format", "csv", "--tunnel", []string{"inner", "outer"}[in.seed%2]}, in.source(fromFile)...)
		rows, err := csv.NewReader(bytes.NewReader(in.must(filepath.Join(in.dir, string(fromFile)), nil, "capsplit", args...))).ReadAll()
		in.check(err)
		in.rows = rows
	}
	facts := map[string]string{"frame": fmt.Sprint(1 + random.IntN(1+len(in.capture.Records)))}
	if len(in.rows) > 1 {
		for i, value := range in.rows[1+random.IntN(len(in.rows)-1)] {
			facts[in.rows[0][i]] = value
		}
	}
	return facts
}

// An outcome is all that a run leaves behind.
type outcome struct {
	status   int
	messages string
	// parts has standard output, each file, and each count of the summary.
	parts map[string][]byte
}

func (in *inputs) execute(dir string, stdin io.Reader, program string, args ...string) outcome {
	ctx, cancel := context.WithTimeout(in.t.Context(), 5*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	process := exec.CommandContext(ctx, program, args...)
	process.Dir, process.Stdin, process.Stdout, process.Stderr = dir, stdin, &stdout, &stderr
	// A crash has the status of wrong usage, so it is told by its stack trace.
	if err := process.Run(); process.ProcessState == nil || !process.ProcessState.Exited() || strings.Contains(stderr.String(), "\ngoroutine ") {
		in.t.Fatalf("%s crashed or hung: %v\n%s", shellWords(process.Args), err, &stderr)
	}
	return outcome{status: process.ProcessState.ExitCode(), messages: stderr.String(), parts: map[string][]byte{"standard output": stdout.Bytes()}}
}

func (in *inputs) must(dir string, stdin io.Reader, program string, args ...string) []byte {
	in.t.Helper()
	got := in.execute(dir, stdin, program, args...)
	if got.status != 0 {
		in.t.Fatalf("%s %s: status %d\n%s", program, shellWords(args), got.status, got.messages)
	}
	return got.parts["standard output"]
}

func (in *inputs) commandLine(q query, r route, threads int) []string {
	args := slices.Concat(in.source(r), q.args(), []string{"--threads", fmt.Sprint(threads)})
	if q.command == list {
		return append([]string{"list"}, args...)
	}
	if r == fromPipe {
		// A pause as long as --flush may change the output, and a busy machine can stall the test for the default second.
		args = append(args, "--flush", "1h")
	}
	return append(args, "--summary", "../summary.json")
}

func (in *inputs) run(q query, r route, threads int) outcome {
	dir, summary := filepath.Join(in.dir, "output"), filepath.Join(in.dir, "summary.json")
	in.check(os.Mkdir(dir, 0o777))
	defer os.RemoveAll(dir)
	defer os.Remove(summary)
	var stdin io.Reader
	if r == fromPipe {
		stdin = in.slowPipe()
	}
	got := in.execute(dir, stdin, "capsplit", in.commandLine(q, r, threads)...)
	if got.status == statusFailed || got.status == statusUsage {
		got.parts = nil // how far a failed run gets is not promised
		return got
	}
	in.check(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case strings.HasSuffix(path, ".capz"):
			// Where an archive's segments end depends on timing, so its content is compared.
			got.parts[path] = in.must(dir, nil, "capsplit", "-r", path, "-y", "pcapng", "-w", "-")
			got.parts[path+" index"] = in.must(dir, nil, "capsplit", "list", path, "--format", "csv")
		default:
			got.parts[path], err = os.ReadFile(filepath.Join(dir, path))
			if strings.HasSuffix(path, ".csv") || strings.HasSuffix(path, ".json") {
				// The label of an array's row is the folder of its input, which is the route.
				got.parts[path] = withoutLabel(got.parts[path], string(r))
			}
		}
		return err
	}))
	if slices.Contains(q.args(), "--pipe") {
		in.separateBuckets(got.parts)
	}
	if slices.Contains(q.args(), "--compress") {
		// The manual lets threads and buffers change the compressed bytes, but not their content.
		for name, data := range got.parts {
			got.parts[name] = in.decompressed(data)
		}
	}
	if q.command == split {
		in.readSummary(summary, &got)
	}
	return got
}

// separateBuckets makes a part of each bucket that --pipe has sent.
func (in *inputs) separateBuckets(parts map[string][]byte) {
	rest := parts["standard output"]
	delete(parts, "standard output")
	for number := 0; len(rest) > 0; number++ {
		if len(rest) < 8 || binary.LittleEndian.Uint64(rest) > uint64(len(rest)-8) {
			in.t.Fatalf("--pipe ends inside bucket %d", number)
		}
		end := 8 + binary.LittleEndian.Uint64(rest)
		parts[fmt.Sprint("bucket ", number)], rest = rest[8:end], rest[end:]
	}
}

func (in *inputs) decompressed(data []byte) []byte {
	var content io.Reader
	switch {
	case bytes.HasPrefix(data, []byte("\x1f\x8b")):
		reader, err := gzip.NewReader(bytes.NewReader(data))
		in.check(err)
		content = reader
	case bytes.HasPrefix(data, []byte("\x28\xb5\x2f\xfd")):
		reader, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1))
		in.check(err)
		defer reader.Close()
		content = reader
	default:
		return data
	}
	data, err := io.ReadAll(content)
	in.check(err)
	return data
}

func withoutLabel(manifest []byte, label string) []byte {
	return []byte(strings.NewReplacer(`"label":"`+label+`"`, `"label":""`, ","+label+"\n", ",\n").Replace(string(manifest)))
}

// skipsMost reports whether the index of a route rules out most of the packets
// in a search for one port.
func (in *inputs) skipsMost(r route, port string) bool {
	var q archive.Query
	if q.Selection.AddPorts(port) != nil {
		return false
	}
	file, err := pcapio.OpenInput(filepath.Join(in.dir, string(r), "in"))
	in.check(err)
	capture, err := archive.Open(in.t.Context(), file, q)
	in.check(err)
	defer capture.Close()
	read := 0
	for {
		var batch pcapio.Batch
		if err := capture.Next(in.t.Context(), &batch); err != nil {
			return errors.Is(err, io.EOF) && read < len(in.capture.Packets())/2
		}
		read += len(batch.Packets)
		batch.Release()
	}
}

func (in *inputs) readSummary(path string, into *outcome) {
	data, err := os.ReadFile(path)
	in.check(err)
	var fields map[string]json.RawMessage
	in.check(json.Unmarshal(data, &fields))
	for name, value := range fields {
		if strings.HasPrefix(name, "packets_") || strings.HasPrefix(name, "stream_") || name == "files" || name == "unclassified_by_reason" {
			into.parts["the summary's "+name] = value
		}
	}
}

func (o outcome) wrotePackets() bool {
	written := string(o.parts["the summary's packets_written"])
	return written != "" && written != "0"
}

// difference describes the first way in which o is not want, or returns "".
func (o outcome) difference(want outcome) string {
	if o.status != want.status {
		return fmt.Sprintf("the status is %d, not %d\n%s%s", o.status, want.status, o.messages, want.messages)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(o.parts)), maps.Keys(want.parts))
	slices.Sort(names)
	for _, name := range names {
		a, isThere := o.parts[name]
		b, isWanted := want.parts[name]
		if isThere != isWanted {
			return fmt.Sprintf("only one has %s", name)
		}
		if !bytes.Equal(a, b) {
			at := 0
			for at < min(len(a), len(b)) && a[at] == b[at] {
				at++
			}
			from := max(0, at-16)
			return fmt.Sprintf("%s differs at byte %d:\n%.60q of %d bytes, not\n%.60q of %d", name, at, a[from:], len(a), b[from:], len(b))
		}
	}
	return ""
}

func shellWords(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.Contains(word, " ") {
			words[i] = "'" + word + "'"
		}
	}
	return strings.Join(words, " ")
}
