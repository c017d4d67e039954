package capsplit

import (
	"io"
	"log/slog"
	"time"
)

// Options adjust a method of [Input]. The zero value is the default for each.
//
// A field's comment gives its flag, which the manual explains. Text
// is spelled as on the command line, in any letter case, and an element of a
// list may itself be a comma list. A method refuses a field that it cannot honour.
type Options struct {
	// Reading.

	Recursive bool // -recursive: also enter subdirectories
	Merge     bool // --merge: read all inputs as one capture, in time order

	// Repairs, which come before all else, in this order. Merging follows the shifts.

	Salvage     bool                     // --salvage: read on after damage, and warn of each hole
	Shift       time.Duration            // --shift: added to every time; it may be negative
	ShiftOf     map[string]time.Duration // --shift: added to those of one input, by its name
	Reorder     bool                     // --reorder: put the packets in time order
	ReorderWait time.Duration            // --reorder: how long a stream's packets wait for earlier ones; the default is two seconds
	Dedup       time.Duration            // --dedup: drop a packet that repeats one at most this far away; 5 ms is usual

	// Tunnel (--tunnel) is "inner" to enter tunnels over UDP too, or "outer" to enter none.
	Tunnel string
	// TunnelPorts (--tunnel-port) are further UDP ports at which to look for tunnels: "vxlan=4800".
	TunnelPorts []string

	// Selecting. A packet must match every field that is set, and any one element of
	// a list. A list that is empty but not nil is refused, so that it cannot select everything.

	Addresses    []string  // -ip: an address at either end: "10.0.0.7", "10.0.0.0/8"
	Ports        []string  // -port: a port at either end: "53", "8000-8100", "https"
	Protocols    []string  // --proto: "tcp", "47"
	Since        time.Time // --since: the first moment that is kept
	Until        time.Time // --until: the first that is not
	CommunityIDs []string  // --community-id: "1:LQU9qZlK+B5F3KDmev6m5PMibrg="
	IDs          []uint64  // --id: values of Session.ID
	Frames       []string  // --packet: Wireshark's numbers: "42", "100-200"
	Filters      []string  // -f: in tcpdump's language: "udp port 53"

	// Last (--last) is Since, set to this long before the call.
	Last time.Duration

	// These select whole sessions, so the input is read twice unless an index answers.

	Names    []string // --name: sessions with this name or one under it: "example.com", "*.xyz"
	JA4s     []string // --ja4: sessions with this client fingerprint
	Apps     []string // --app: sessions that speak this protocol, on any port: "ssh", "smb"
	Contains []string // --contains: sessions with these bytes in their payload; \xNN is a byte
	Regexes  []string // --regex: sessions with a match in their payload, in the syntax of RE2
	Match    []string // --match: sessions that an indicator in one of these files selects
	// Hits (--hits) is the path of a CSV file, with a row for each indicator of Match that selected something.
	Hits string
	// Exclude (--exclude) leaves out what Match would select with these files, whatever else is selected.
	Exclude []string
	// Where (--where) keeps the sessions whose rows in List meet every one of these: "duration > 10m and app != tls".
	Where []string
	// Related (--related) adds the sessions that belong with a selected one, such as FTP's data connections.
	Related bool
	// WholeSessions (--whole-sessions) widens the selection to every packet of each session that has a selected one.
	WholeSessions bool

	// Sessions and other buckets.

	Group      string        // -s: what a bucket is: "session" (default), "host", "seconds 60"
	All        bool          // --all: give a bucket to every packet, ICMP and ARP too
	Keys       []string      // --key: keep networks apart by "vlan", "vni" or "interface"
	Idle       time.Duration // --idle: start a new session after this much silence
	Active     time.Duration // --active: start a new session this long after the start of the last
	Reuse      bool          // --reuse: start a new session when a TCP handshake reuses the ports
	MinPackets uint64        // --min-packets: only buckets with this many packets
	MinBytes   uint64        // --min-bytes: only buckets with this many bytes
	SkipSingle bool          // -z: write nothing if there is only one bucket

	// Shards (--shard) divides the job into so many parts, and Shard, from 0, is the one to do.
	Shard, Shards uint64

	// Trimming and editing.

	FirstPackets uint64   // --first-packets: keep only so many of each bucket
	FirstBytes   uint64   // --first-bytes: keep only so many of each bucket
	SnapLength   uint64   // --snaplen: the bytes to keep of each packet
	Mask         []string // --mask: fields to zero: "mac", "ip", "port", "ttl" and more
	Decap        bool     // --decap: write the innermost frame, without the headers of its tunnels
	HeadersOnly  bool     // --headers-only: cut each packet after its last known header
	Pseudonymize string   // --pseudonymize: the file of the key by which addresses are replaced; only headers are written
	KeepPayloads bool     // --keep-payloads: with Pseudonymize, also write payloads, and the real addresses and names in them

	// Secrets (--secrets) says which decryption secrets of a pcapng input to keep: "needed", "all" or
	// "none". The default is "all" for one whole file, "none" with Mask, and else "needed".
	Secrets string

	// Files.

	Type     string // -y: "pcap" (default), "pcapng", "L7", "stream", "conversation" or "npy"
	Layer    string // --layer: where packets start in an array: "frame" (default), "ip", "transport" or "payload"
	Compat   bool   // --compat: write SplitCap's exact bytes
	Compress string // --compress: "gzip", "zstd" or "none"; for an archive also "best"
	Prefix   string // --prefix: begins the files' names, in place of the input's name
	KeepDirs bool   // --keep-dirs: mirror the inputs' directories
	Subdirs  bool   // --subdirs: spread the files over 256 subdirectories
	Delete   bool   // -d: replace the outputs of an earlier run
	Append   bool   // --append: add to the outputs of an earlier run

	// Archives and sidecars.

	NoSecondaryIndex bool   // --no-secondary-index: index only the sessions
	Verify           bool   // --verify: read an archive back before it gets its name
	IndexDir         string // --index-dir: where sidecars are kept, if not beside their captures

	// Rows.

	Format string // --format: "table" (default), "csv" or "json"
	Sort   string // --sort: a column, which ":asc" or ":desc" may follow
	Limit  *int   // --limit: only so many rows, as in new(20)

	// Reporting. A path may be "-" for Stdout.

	Manifest string // --manifest: a file that lists the buckets, as CSV or JSON Lines
	Columns  string // --columns: of manifests and of List: "a,b", or "+a,b" to add to the usual ones
	Summary  string // --summary: a file for the Summary, as JSON
	Receipt  string // --receipt: a file for os.Args, the Summary, and the SHA-256 of each input and output
	Strict   bool   // --strict: return ErrWarned after any warning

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

	Threads    int           // --threads: the default is one for each core
	MaxOpen    int           // -p: the most output files open at once
	Flush      time.Duration // --flush: how soon a packet from a stream reaches its file; the default is a second
	NoMmap     bool          // --no-mmap: read files instead of mapping them
	NoPipeline bool          // --no-pipeline: run the stages in turn

	// flowMeter is set for a dataset whose model needs CICFlowMeter's flows.
	flowMeter bool
}
