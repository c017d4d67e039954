package session_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

const client, server = "10.0.0.2:5000", "10.0.0.1:80"

// dialogue builds frames from segments such as "> S 100 0" and "< PA 501 101 data":
// direction, flags, sequence number, acknowledgement and payload.
func dialogue(script string) []byte {
	var frames [][]byte
	for line := range strings.SplitSeq(script, ",") {
		var direction, payload string
		var segment testcap.Segment
		_, _ = fmt.Sscan(line, &direction, &segment.Flags, &segment.Seq, &segment.Ack, &payload)
		segment.Payload = []byte(payload)
		if direction == ">" {
			frames = append(frames, testcap.TCP(client, server, segment))
		} else {
			frames = append(frames, testcap.TCP(server, client, segment))
		}
	}
	return testcap.Pcap(testcap.Packets(frames...))
}

func generations(t splittest.T, job splittest.Job) (each []uint32) {
	job.Run(t, splittest.Watch(func(batch *session.Batch) {
		for _, entry := range batch.Entries {
			each = append(each, entry.Key.Generation)
		}
	}))
	return each
}

func TestReuse(t *testing.T) {
	const open, closed = "> S 100 0, < SA 500 101, > A 101 501", ", > FA 101 501, < FA 501 102"
	cases := []struct {
		name, script, want string
		likeTshark         bool
	}{
		{"after a close", open + closed + ", > S 900 0, < SA 70 901", "0000011", true},
		{"without a close", open + ", > S 900 0, < SA 70 901", "00011", true},
		{"with a lower number", open + ", > S 90 0", "0001", true},
		{"after a reset", "> S 100 0, < RA 0 101, > S 900 0, < SA 70 901", "0011", true},
		{"roles swapped", open + closed + ", < S 900 0, > SA 70 901", "0000011", true},
		{"first start missed", "> PA 101 501 x, > S 900000 0", "01", true},
		{"only the server was seen", "< PA 501 101 x, > S 900000 0", "01", true},
		{"new handshake reordered", open + closed + ", < SA 70 901, > S 900 0", "0000011", false},
		{"SYN retransmitted", "> S 100 0, " + open + ", < SA 500 101", "00000", true},
		{"SYN refused, then accepted", "> S 100 0, < RA 0 101, " + open, "00000", true},
		{"SYN after the close", open + closed + ", > S 100 0", "000000", true},
		{"handshake reordered", "< SA 500 101, > A 101 501, > S 100 0", "000", true},
		{"SYN behind data", "> PA 1501 501 x, > S 100 0, < SA 500 101", "000", false},
		{"data after FIN", open + closed + ", < PA 502 102 x", "000000", true},
		{"SYN cookies", "> S 100 0, < SA 500 101, > S 100 0, < SA 777 101", "0000", false},
		{"simultaneous open", "> S 100 0, < S 500 0, > SA 100 501, < SA 500 101", "0000", true},
		{"Fast Open reordered", "< SA 500 105, > S 100 0 data", "00", false},
		{"across the wrap", "> PA 7 501 x, > S 4294967290 0", "00", false},
	}
	digits := func(numbers []uint32) (text string) {
		for _, n := range numbers {
			text += strconv.Itoa(int(n))
		}
		return text
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			for _, group := range []string{"session", "flow"} {
				job := splittest.Job{Capture: dialogue(c.script), Group: group, Steps: []split.Step{session.New(session.Options{Cuts: session.Cuts{Reuse: true}})}}
				if got := digits(generations(t, job)); got != c.want {
					t.Errorf("by %s: generations are %s, want %s", group, got, c.want)
				}
			}
		})
	}

	t.Run("tshark agrees", func(t *testing.T) {
		var packets []testcap.Packet
		var want []string
		streams := 0
		for i, c := range cases {
			if !c.likeTshark {
				continue
			}
			for n, packet := range testcap.Read(t, dialogue(c.script)).Packets {
				packet.Frame[27], packet.Frame[31] = byte(i), byte(i) // a network for each case
				packets = append(packets, packet)
				want = append(want, strconv.Itoa(streams+int(c.want[n]-'0')))
			}
			streams += int(c.want[len(c.want)-1]-'0') + 1
		}
		path := filepath.Join(t.TempDir(), "reuse.pcap")
		if err := os.WriteFile(path, testcap.Pcap(packets), 0o600); err != nil {
			t.Fatal(err)
		}
		out, err := exec.Command(testcap.Tool(t, "tshark"), "-nr", path, "-Tfields", "-etcp.stream").Output()
		if got := strings.Fields(string(out)); err != nil || !slices.Equal(got, want) {
			t.Errorf("tshark found streams\n%v (%v), want\n%v", got, err, want)
		}
	})
}

func TestIdleAndActiveCutByTime(t *testing.T) {
	testcap.CheckProperty(t, func(t *rapid.T) {
		idle := rapid.SampledFrom([]time.Duration{10 * time.Second, 0}).Draw(t, "idle")
		active := rapid.SampledFrom([]time.Duration{0, 5 * time.Second, 15 * time.Second}).Draw(t, "active")
		var packets []testcap.Packet
		var want []uint32
		var start, latest [3]time.Time
		var generation [3]uint32
		now := testcap.Start
		for range rapid.IntRange(1, 60).Draw(t, "packets") {
			now = now.Add(time.Duration(rapid.IntRange(-12, 12).Draw(t, "seconds")) * time.Second)
			n := rapid.IntRange(0, 2).Draw(t, "conversation")
			src, dst := fmt.Sprintf("10.0.%d.1:53", n), fmt.Sprintf("10.0.%d.2:53", n)
			if rapid.Bool().Draw(t, "reply") {
				src, dst = dst, src
			}
			packets = append(packets, testcap.Packet{Time: now, Frame: testcap.UDP(src, dst, nil)})
			if latest[n].IsZero() {
				start[n] = now
			} else if idle > 0 && now.Sub(latest[n]) > idle || active > 0 && now.Sub(start[n]) > active {
				start[n] = now
				generation[n]++
			}
			if now.After(latest[n]) {
				latest[n] = now
			}
			want = append(want, generation[n])
		}
		got := generations(t, splittest.Job{
			Capture:    testcap.Pcap(packets),
			Group:      rapid.SampledFrom([]string{"session", "flow", "hostpair"}).Draw(t, "group"),
			BatchBytes: rapid.IntRange(1, 2000).Draw(t, "batch"),
			Steps:      []split.Step{session.New(session.Options{Cuts: session.Cuts{Idle: idle, Active: active, Reuse: rapid.Bool().Draw(t, "reuse")}})},
		})
		if !slices.Equal(got, want) {
			t.Fatalf("generations are %v, want %v", got, want)
		}
	})
}

func TestActiveKeepsTheRolesUntilAHandshake(t *testing.T) {
	const first, second = "10.0.0.2:5000", "10.0.0.1:6000" // whose ports do not tell the roles
	var script testcap.Script
	script.Connect("", first, second)
	script.Wait(time.Minute)
	script.Send("", second, first, "still the server")
	script.Wait(time.Minute)
	script.Connect("", second, first)
	tracker := session.New(session.Options{Cuts: session.Cuts{Active: time.Second}})
	generations(t, splittest.Job{Capture: testcap.Pcap(script.Packets), Group: "session", Steps: []split.Step{tracker}})
	var clientPorts []uint16
	for _, ref := range tracker.All() {
		clientPorts = append(clientPorts, tracker.Flow(ref).SrcPort)
	}
	if want := []uint16{5000, 5000, 6000}; !slices.Equal(clientPorts, want) {
		t.Errorf("the clients' ports are %v, want %v", clientPorts, want)
	}
}

func TestIdleCountsEachHostApart(t *testing.T) {
	packets := testcap.Packets(testcap.UDP(client, server, nil), testcap.UDP("10.0.0.3:1", server, nil), testcap.UDP(client, server, nil))
	job := splittest.Job{Capture: testcap.Pcap(packets), Group: "host", Steps: []split.Step{session.New(session.Options{Cuts: session.Cuts{Idle: time.Millisecond}})}}
	got := job.Buckets(t)
	for name, count := range map[string]int{"Host_10-0-0-1": 3, "Host_10-0-0-2": 1, "Host_10-0-0-2_2": 1, "Host_10-0-0-3": 1} {
		if len(got[name]) != count {
			t.Errorf("%s has %d packets, want %d", name, len(got[name]), count)
		}
	}
}

func BenchmarkIdle(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*session.Batch) {
		return session.New(session.Options{Cuts: session.Cuts{Idle: time.Minute}, Threads: 1}).Apply
	})
}

func BenchmarkReuse(b *testing.B) {
	splittest.Benchmark(b, "session", func() func(*session.Batch) {
		return session.New(session.Options{Cuts: session.Cuts{Reuse: true}, Threads: 1}).Apply
	})
}
