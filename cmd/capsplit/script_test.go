package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// smallCapture describes in.pcap, which every script starts with. Packet N is
// captured N seconds after testcap.Start.
const smallCapture = `tcp 10.0.0.2:5000 10.0.0.1:80 S
tcp 10.0.0.1:80 10.0.0.2:5000 SA
udp 10.0.0.2:6000 10.0.0.3:53 query
tcp 10.0.0.2:5000 10.0.0.1:80 PA GET
udp 10.0.0.3:53 10.0.0.2:6000 answer
tcp 10.0.0.1:80 10.0.0.2:5000 PA OK
icmp 10.0.0.2 10.0.0.3
arp 10.0.0.2 10.0.0.1
`

// setUpScript provides in.pcap and sample.pcap.
func setUpScript(env *testscript.Env) error {
	env.Setenv("TZ", "UTC")
	return errors.Join(
		os.WriteFile(filepath.Join(env.WorkDir, "in.pcap"), testcap.Pcap(describedPackets(smallCapture)), 0o666),
		os.WriteFile(filepath.Join(env.WorkDir, "sample.pcap"), testcap.Pcap(testcap.Sample()), 0o666))
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"status":  statusCommand,
		"capture": captureCommand,
		"holds":   holdsCommand,
		"files":   filesCommand,
		"resize":  resizeCommand,
		"patch":   patchCommand,
		"same":    sameCommand,
		"golden":  goldenCommand,
	}
}

// scriptCondition answers [lacks:TOOL]. In CI no tool may be lacking.
func scriptCondition(condition string) (bool, error) {
	tool, ok := strings.CutPrefix(condition, "lacks:")
	if !ok {
		return false, fmt.Errorf("unknown condition %q", condition)
	}
	if _, err := exec.LookPath(tool); err == nil || os.Getenv("CI") != "" {
		return false, err
	}
	return true, nil
}

// status N PROGRAM ARGS...: run a program, which must exit with status N.
func statusCommand(ts *testscript.TestScript, _ bool, args []string) {
	got, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// capture FILE [DESCRIPTION]: write the described packets, or those of in.pcap.
// A name that ends in .pcapng gets an Ethernet and a raw IP interface.
func captureCommand(ts *testscript.TestScript, _ bool, args []string) {
	description := smallCapture
	if len(args) > 1 {
		description = ts.ReadFile(args[1])
	}
	encode := testcap.Pcap
	if strings.HasSuffix(args[0], ".pcapng") {
		encode = testcap.Format{LinkTypes: []uint16{testcap.Ethernet, testcap.Raw}}.Pcapng
	}
	path := ts.MkAbs(args[0])
	ts.Check(os.MkdirAll(filepath.Dir(path), 0o777))
	ts.Check(os.WriteFile(path, encode(describedPackets(description)), 0o666))
}

// describedPackets reads a packet from each line: "tcp SRC DST FLAGS [TEXT]",
// "udp SRC DST TEXT", "icmp SRC DST" or "arp SRC DST". Words such as at=SECOND,
// seq=N, vlan=N, comment=TEXT and link=raw may follow.
func describedPackets(description string) (packets []testcap.Packet) {
	for line := range strings.Lines(description) {
		var words []string
		extras := map[string]string{"at": strconv.Itoa(len(packets) + 1)}
		for _, word := range strings.Fields(line) {
			if name, value, ok := strings.Cut(word, "="); ok {
				extras[name] = value
			} else {
				words = append(words, word)
			}
		}
		second, _ := strconv.Atoi(extras["at"])
		seq, _ := strconv.Atoi(extras["seq"])
		packet := testcap.Packet{Time: testcap.Start.Add(time.Duration(second) * time.Second), Frame: describedFrame(append(words, "", ""), uint32(seq))}
		if vlan, err := strconv.Atoi(extras["vlan"]); err == nil {
			packet.Frame = testcap.Tagged(packet.Frame, byte(vlan))
		}
		if extras["link"] == "raw" {
			packet.Frame, packet.Interface = testcap.RawIP(packet.Frame), 1
		}
		packet.Comments = strings.Fields(extras["comment"])
		packets = append(packets, packet)
	}
	return packets
}

func describedFrame(words []string, seq uint32) []byte {
	switch src, dst := words[1], words[2]; words[0] {
	case "tcp":
		return testcap.TCP(src, dst, testcap.Segment{Seq: seq, Flags: words[3], Payload: []byte(words[4])})
	case "udp":
		return testcap.UDP(src, dst, []byte(words[3]))
	case "icmp":
		return testcap.ICMP(src, dst, 8, 0, nil)
	default:
		return testcap.ARP(src, dst)
	}
}

// holds FILE SECOND...: the capture has just the packets with these times, in order.
func holdsCommand(ts *testscript.TestScript, _ bool, args []string) {
	capture, err := testcap.Parse([]byte(ts.ReadFile(args[0])))
	ts.Check(err)
	var got []string
	for _, packet := range capture.Packets {
		got = append(got, fmt.Sprint(packet.Time.Sub(testcap.Start).Seconds()))
	}
	if !slices.Equal(got, args[1:]) {
		ts.Fatalf("%s holds %v, want %v", args[0], got, args[1:])
	}
}

// readTree returns the files under a directory by their slash-separated paths.
func readTree(dir string) (map[string][]byte, error) {
	found := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	})
	return found, err
}

// files DIR NAME...: the directory holds just these files.
func filesCommand(ts *testscript.TestScript, _ bool, args []string) {
	found, err := readTree(ts.MkAbs(args[0]))
	ts.Check(err)
	for _, name := range args[1:] {
		if _, ok := found[name]; !ok {
			ts.Fatalf("%s is missing", name)
		}
		delete(found, name)
	}
	for name := range found {
		ts.Fatalf("%s should not be there", name)
	}
}

// same DIR DIR: two directories hold the same files, and at least one.
func sameCommand(ts *testscript.TestScript, _ bool, args []string) {
	a, errA := readTree(ts.MkAbs(args[0]))
	b, errB := readTree(ts.MkAbs(args[1]))
	ts.Check(errors.Join(errA, errB))
	for name := range a {
		if other, ok := b[name]; !ok || !bytes.Equal(a[name], other) {
			ts.Fatalf("%s differs", name)
		}
	}
	if len(a) != len(b) || len(a) == 0 {
		ts.Fatalf("%d files against %d", len(a), len(b))
	}
}

// goldenDir is found before any test changes the directory.
var goldenDir, _ = filepath.Abs("../../testdata/golden")

// golden DIR: copy a directory of testdata/golden here. Its captures get the time
// of modification that their sidecars know, which git does not keep.
func goldenCommand(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.CopyFS(ts.MkAbs(args[0]), os.DirFS(filepath.Join(goldenDir, args[0]))))
	sidecars, _ := filepath.Glob(ts.MkAbs(args[0] + "/*.capidx"))
	for _, sidecar := range sidecars {
		ts.Check(os.Chtimes(strings.TrimSuffix(sidecar, ".capidx"), time.Time{}, time.Unix(1_700_000_000, 0)))
	}
}

// resize FILE N: cut a file to N bytes or, if N is negative, by that many.
func resizeCommand(ts *testscript.TestScript, _ bool, args []string) {
	size, err := strconv.Atoi(args[1])
	ts.Check(err)
	if size < 0 {
		size += len(ts.ReadFile(args[0]))
	}
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(size)))
}

// patch FILE OFFSET: invert the byte at this offset.
func patchCommand(ts *testscript.TestScript, _ bool, args []string) {
	offset, err := strconv.Atoi(args[1])
	ts.Check(err)
	data := []byte(ts.ReadFile(args[0]))
	data[offset] ^= 0xff
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data, 0o666))
}
