package capsplit

import (
	"io"
	"log/slog"
	"time"
)

// Options adjust a method of [Input]. The zero value is the default for each.
//
// A field's tag gives its flag, whose page in the manual has the details. Text
// is spelled as on the command line, in any letter case, and an element of a
// list may itself be a comma list. A method refuses a field that it cannot honour.
type Options struct {
	// Reading.

	Recursive bool `flag:"-recursive"`           // also enter subdirectories
	Merge     bool `flag:"--merge" kind:"input"` // read all inputs as one capture, in time order

	// Repairs, which come before all else, in this order. Merging follows the shifts.

	Salvage     bool                     `flag:"--salvage" kind:"input"` // read on after damage, and warn of each hole
	Shift       time.Duration            `flag:"--shift" kind:"input"`   // added to every time; it may be negative
	ShiftOf     map[string]time.Duration `flag:"--shift" kind:"input"`   // added to those of one input, by its name
	Reorder     bool                     `flag:"--reorder" kind:"input"` // put the packets in time order
	ReorderWait time.Duration            `flag:"--reorder" kind:"input"` // how long a stream's packets wait for earlier ones; the default is two seconds
	Dedup       time.Duration            `flag:"--dedup" kind:"input"`   // drop a packet that repeats one at most this far away; 5 ms is usual

	// Tunnel is "inner" to enter tunnels over UDP too, or "outer" to enter none.
	Tunnel string `flag:"--tunnel" kind:"tunnel"`
	// TunnelPorts are further UDP ports at which to look for tunnels: "vxlan=4800".
	TunnelPorts []string `flag:"--tunnel-port" kind:"tunnel"`

	// Selecting. A packet must match every field that is set, and any one element of
	// a list. A list that is empty but not nil is refused, lest it select everything.

	Addresses    []string  `flag:"-ip" kind:"select"`            // at either end: "10.0.0.7", "10.0.0.0/8"
	Ports        []string  `flag:"-port" kind:"select"`          // at either end: "53", "8000-8100", "https"
	Protocols    []string  `flag:"--proto" kind:"select"`        // "tcp", "47"
	Since        time.Time `flag:"--since" kind:"select"`        // the first moment that is kept
	Until        time.Time `flag:"--until" kind:"select"`        // the first that is not
	CommunityIDs []string  `flag:"--community-id" kind:"select"` // "1:LQU9qZlK+B5F3KDmev6m5PMibrg="
	IDs          []uint64  `flag:"--id" kind:"select"`           // values of Session.ID
	Frames       []string  `flag:"--packet" kind:"select"`       // Wireshark's numbers: "42", "100-200"
	Filters      []string  `flag:"-f" kind:"select"`             // in tcpdump's language: "udp port 53"

	// Last is Since, set to this long before the call.
	Last time.Duration `flag:"--last" kind:"select"`

	// These select whole sessions, so the input is read twice unless an index answers.

	Names    []string `flag:"--name" kind:"select"`     // with this name or one under it: "example.com", "*.xyz"
	JA4s     []string `flag:"--ja4" kind:"select"`      // with this client fingerprint
	Contains []string `flag:"--contains" kind:"select"` // with these bytes in their payload; \xNN is a byte
	Regexes  []string `flag:"--regex" kind:"select"`    // with a match in their payload, in the syntax of RE2
	Match    []string `flag:"--match" kind:"select"`    // that an indicator in one of these files selects
	// Hits is the path of a CSV file, with a row for each indicator of Match that selected something.
	Hits string `flag:"--hits" kind:"select"`
	// WholeSessions widens the selection to every packet of each session that has a selected one.
	WholeSessions bool `flag:"--whole-sessions" kind:"select"`

	// Sessions and other buckets.

	Group      string        `flag:"-s" kind:"group"`              // what a bucket is: "session" (default), "host", "seconds 60"
	All        bool          `flag:"--all" kind:"group"`           // give a bucket to every packet, ICMP and ARP too
	Keys       []string      `flag:"--key" kind:"group"`           // keep networks apart by "vlan", "vni" or "interface"
	Idle       time.Duration `flag:"--idle" kind:"session"`        // start a new session after this much silence
	Reuse      bool          `flag:"--reuse" kind:"session"`       // and when a TCP handshake reuses the ports
	MinPackets uint64        `flag:"--min-packets" kind:"session"` // only buckets with this many packets
	MinBytes   uint64        `flag:"--min-bytes" kind:"session"`   // only buckets with this many bytes
	SkipSingle bool          `flag:"-z" kind:"group"`              // write nothing if there is only one bucket

	// Shards divides the job into so many parts, and Shard, from 0, is the one to do.
	Shard, Shards uint64 `flag:"--shard" kind:"group"`

	// Trimming and editing.

	FirstPackets uint64   `flag:"--first-packets" kind:"trim"` // of each bucket
	FirstBytes   uint64   `flag:"--first-bytes" kind:"trim"`   // of each bucket
	SnapLength   uint64   `flag:"--snaplen" kind:"edit"`       // the bytes to keep of each packet
	Mask         []string `flag:"--mask" kind:"edit"`          // fields to zero: "mac", "ip", "port", "ttl" and more
	HeadersOnly  bool     `flag:"--headers-only" kind:"edit"`  // cut each packet after its last known header
	Pseudonymize string   `flag:"--pseudonymize" kind:"edit"`  // the file of the key by which addresses are replaced; only headers are written
	KeepPayloads bool     `flag:"--keep-payloads" kind:"edit"` // with Pseudonymize, also write payloads, and the real addresses and names in them

	// Secrets says which decryption secrets of a pcapng input to keep: "needed", "all" or
	// "none". The default is "all" for one whole file, "none" with Mask, and else "needed".
	Secrets string `flag:"--secrets" kind:"secrets"`

	// Files.

	Type     string `flag:"-y" kind:"format"`          // "pcap" (default), "pcapng", "L7", "stream", "conversation" or "npy"
	Layer    string `flag:"--layer" kind:"format"`     // where packets start in an array: "frame" (default), "ip", "transport" or "payload"
	Compat   bool   `flag:"--compat" kind:"format"`    // write SplitCap's exact bytes
	Compress string `flag:"--compress" kind:"format"`  // "gzip", "zstd" or "none"; for an archive also "best"
	Prefix   string `flag:"--prefix" kind:"naming"`    // begins the files' names, in place of the input's name
	KeepDirs bool   `flag:"--keep-dirs" kind:"naming"` // mirror the inputs' directories
	Subdirs  bool   `flag:"--subdirs" kind:"naming"`   // spread the files over 256 subdirectories
	Delete   bool   `flag:"-d" kind:"earlier"`         // replace the outputs of an earlier run
	Append   bool   `flag:"--append" kind:"earlier"`   // add to them

	// Archives and sidecars.

	NoSecondaryIndex bool   `flag:"--no-secondary-index" kind:"archive"` // index only the sessions
	Verify           bool   `flag:"--verify" kind:"archive"`             // read an archive back before it gets its name
	IndexDir         string `flag:"--index-dir"`                         // where sidecars are kept, if not beside their captures

	// Rows.

	Format string `flag:"--format" kind:"rows"` // "table" (default), "csv" or "json"
	Sort   string `flag:"--sort" kind:"rows"`   // a column, which ":asc" or ":desc" may follow
	Limit  *int   `flag:"--limit" kind:"rows"`  // only so many rows, as in new(20)

	// Reporting. A path may be "-" for Stdout.

	Manifest string `flag:"--manifest" kind:"report"` // a file that lists the buckets, as CSV or JSON Lines
	Columns  string `flag:"--columns" kind:"report"`  // of manifests and of List: "a,b", or "+a,b" to add to the usual ones
	Summary  string `flag:"--summary" kind:"report"`  // a file for the Summary, as JSON
	Receipt  string `flag:"--receipt" kind:"report"`  // a file for os.Args, the Summary, and the SHA-256 of each input and output
	Strict   bool   `flag:"--strict"`                 // return ErrWarned after any warning

	// Stdout takes what is written to the path "-", and what Pipe, List and Info
	// write. The default is os.Stdout. It is not closed.
	Stdout io.Writer
	// Logger is told of each InputError, of warnings, notes and results, and at
	// slog.LevelDebug of each input. By default, only warnings go to slog.Default.
	Logger *slog.Logger
	// Progress is told how much of the inputs has been read, from one goroutine at
	// a time. totalBytes is -1 while a stream is read, and equals bytes at the end.
	Progress func(bytes, totalBytes int64, packets uint64)

	// Tuning, which never changes the output.

	Threads    int           `flag:"--threads"`     // the default is one for each core
	MaxOpen    int           `flag:"-p"`            // the most output files open at once
	Flush      time.Duration `flag:"--flush"`       // how soon a packet from a stream reaches its file; the default is a second
	NoMmap     bool          `flag:"--no-mmap"`     // read files instead of mapping them
	NoPipeline bool          `flag:"--no-pipeline"` // run the stages in turn
}
