package job

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job/open"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
	"github.com/capsplit/capsplit/split/session"
)

// Standard is the path that stands for standard input or output.
const Standard = open.Standard

// Input says what to read.
type Input struct {
	// Paths are captures, directories, or "-".
	Paths []string
	// Items are read after Paths.
	Items            []*open.Input
	Recursive, Merge bool
	Read             pcapio.ReadOptions

	open.Repairs
	// ShiftOf is added to the times of the inputs that its keys name: by path, by
	// the last element of it, or by the directory that was given.
	ShiftOf map[string]time.Duration

	// Found, if set, is told the path of each regular file that is an input. Tee
	// gives what gets the bytes of each other input.
	Found func(path string)
	Tee   func(name string) io.Writer
}

// Buckets says how packets are sorted.
type Buckets struct {
	// Group is empty if the user named none.
	Group   string
	Options group.Options
	Tunnel  dissect.Tunnel
	// TunnelPorts are added to Tunnel by Prepare.
	TunnelPorts []dissect.TunnelPort
	session.Cuts

	// parsed is set by Prepare. It is the group of sessions if the user named none.
	parsed *group.Group
}

// suit fails if an option has no meaning for a group.
func (b *Buckets) suit(g *group.Group) error {
	switch {
	case b.Reuse && !g.Has(group.Conversation) && !g.IsChannels():
		return fmt.Errorf("--reuse cannot be used with -s %s: it needs -s session, flow or channel", g.Name())
	case b.Idle > 0 && g.Has(group.Slices|group.Scattered):
		return fmt.Errorf("--idle cannot be used with -s %s: its buckets are not conversations", g.Name())
	case b.Active > 0 && g.Has(group.Slices|group.Scattered):
		return fmt.Errorf("--active cannot be used with -s %s: its buckets are not conversations", g.Name())
	}
	return nil
}

// Limits drop or edit what was selected. A zero field sets no limit.
type Limits struct {
	MinPackets, MinBytes     uint64
	FirstPackets, FirstBytes uint64
	SnapLength               uint64
	Mask                     dissect.Fields
	// SkipSingle writes nothing if there is only one bucket.
	SkipSingle bool
	// WholeSessions widens the selection to every packet of the sessions that it touches.
	WholeSessions bool
	Wanted        Wanted
	Where         Where
	// Related adds the sessions that belong with a selected one.
	Related bool
	// Decap takes the headers of tunnels off each packet.
	Decap bool
	// HeadersOnly cuts each packet after its last known header.
	HeadersOnly bool
	// KeyFile, if set, has the key by which addresses are replaced. Payloads are then cut off, unless KeepPayloads is set.
	KeyFile      string
	KeepPayloads bool
	// Key is set by ReadKey.
	Key *dissect.PseudonymKey
	// Redactor is set with Key, for the text that file names and reports take from the user.
	Redactor *dissect.Redactor
	// Columns chooses those of a manifest, as report.NewLayout reads it.
	Columns string
}

// LooksAtBuckets reports whether buckets matter even if all go to one file.
func (j *Job) LooksAtBuckets() bool {
	l := j.Limits
	return l.measuresBuckets() || l.FirstPackets > 0 || l.FirstBytes > 0 || j.Shard.Count > 0 || j.Output.Manifest != "" || j.whereLooksAtBuckets()
}

// measuresBuckets reports whether all buckets must be measured before any is written.
func (l *Limits) measuresBuckets() bool { return l.MinPackets > 0 || l.MinBytes > 0 || l.SkipSingle }

// readings returns how often a task reads its inputs.
func (j *Job) readings() int {
	count := 1 + j.Limits.selectionReadings()
	for _, earlier := range []bool{j.Buckets.parsed.NeedsNames(), j.Limits.measuresBuckets()} {
		if earlier {
			count++
		}
	}
	return count
}

// rereads reports whether a task reads its inputs more than once.
func (j *Job) rereads() bool { return j.readings() > 1 }

// A Kind is the kind of place that packets go to.
type Kind uint8

// The kinds.
const (
	ToDirectory Kind = iota
	ToArrays
	ToFile
	ToArchive
	ToPipe
	ToSink // Job.Sink
	ToBundle
)

// Output says what to write.
type Output struct {
	Kind Kind
	// Path is the directory, file, archive or bundle. A directory has a default.
	Path              string
	Prefix            string
	KeepDirs, Subdirs bool
	Earlier           files.Earlier
	// Type and Compression are what the user asked for. Prepare makes Format from them.
	Type        FileType
	Compression Compression
	Format      files.Format
	Secrets     Secrets
	// Layer is where packets start in an array, and HasLayer says that the user chose it.
	Layer    dataset.Layer
	HasLayer bool
	ArchiveOptions
	// These are the paths of reports. The caller writes the summary and the receipt, with WriteReport.
	Manifest, Summary, Receipt string
	// HasRows is set if the caller takes a row for each session, and PrintsRows if it has a result for standard output.
	HasRows, PrintsRows bool
	// Stdout, if set, stands in for standard output.
	Stdout *os.File
	// Wrote, if set, is told the path of each bucket's file that the job creates in
	// a directory or adds to. It is called once for each, from several goroutines.
	Wrote func(path string)
}

func (o *Output) isOneFile() bool { return o.Kind == ToFile || o.Kind == ToArchive }

// isBundled reports whether the files of all buckets go end to end into one.
func (o *Output) isBundled() bool { return o.Kind == ToBundle || o.Kind == ToPipe }

// stdout returns the file that the path "-" stands for.
func (o *Output) stdout() *os.File { return cmp.Or(o.Stdout, os.Stdout) }

// Tuning never changes the output.
type Tuning struct {
	Threads, OpenFiles int
	Serial             bool
	Flush              time.Duration
}

// ReadKey reads the key of pseudonyms, if there is one. The texts are what the user
// selected by, which reports must hide like addresses and names.
func (j *Job) ReadKey(texts []string) (err error) {
	l := &j.Limits
	if l.KeyFile == "" {
		return nil
	}
	if l.Key, err = dissect.ReadPseudonymKey(l.KeyFile); err != nil {
		return err
	}
	l.Redactor = l.Key.NewRedactor(texts)
	return nil
}
