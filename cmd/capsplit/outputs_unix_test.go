//go:build unix

package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestAFileThatIsRemovedDuringARunIsNotWritten(t *testing.T) {
	t.Parallel()
	capture := testcap.Pcap(testcap.Random(1, 5, 1))
	other := testcap.WriteTemp(t, "first.pcap", capture)
	for options, removed := range map[string]string{
		"-s nosplit -o DIR":       "SplitCap.NoSplit.pcap",
		"-w DIR/one.pcap":         "one.pcap",
		"-s nosplit -o DIR OTHER": "first.pcap.NoSplit.pcap",
	} {
		dir := t.TempDir()
		args := strings.Fields(strings.NewReplacer("DIR", dir, "OTHER", other).Replace(options))
		run := startLive(t, append(args, "-", "--flush", "10ms")...)
		run.feed(t, capture)
		awaitContent(t, filepath.Join(dir, removed), capture)
		if err := os.Remove(filepath.Join(dir, removed)); err != nil {
			t.Fatal(err)
		}
		run.in.Close()
		_ = run.Wait() // the status tells
		messages := run.messages.String()
		if run.ProcessState.ExitCode() != int(failed) || !treeOf(t, dir).takeMarker() ||
			!strings.Contains(messages, removed+" was removed") || !strings.Contains(messages, "5 not known to be written") {
			t.Errorf("%s: %v: %s", options, run.ProcessState, messages)
		}
	}
}

func TestASignalEndsTheStreamOfABundle(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "live.zip")
	run := startLive(t, "-", "-s", "nosplit", "--bundle", path)
	run.feed(t, testcap.Pcap(testcap.Random(1, 5000, 3))) // more than a pipe holds, so some has been read
	eventually(t, "the bundle is begun", func() bool { _, err := os.Stat(path + ".part"); return err == nil })
	got := run.stop(t, syscall.SIGINT)
	bundle, err := zip.OpenReader(path)
	if err != nil || got != 130 || len(bundle.File) != 1 {
		t.Fatalf("status %d, %v: %s", got, err, &run.messages)
	}
	bundle.Close()
}

func TestABundleThatCannotBeWrittenLeavesNothing(t *testing.T) {
	t.Parallel()
	small, large := testcap.Pcap(testcap.Sample()), testcap.Pcap(testcap.Random(1, 5000, 3))
	for want, capture := range map[string][]byte{"cannot write out.zip": small, "scratch file": large} {
		command := exec.Command("sh", "-c", `ulimit -f 1; capsplit "$0" "$1" --bundle out.zip`, testcap.WriteTemp(t, "a.pcap", capture), testcap.WriteTemp(t, "b.pcap", capture))
		command.Dir = t.TempDir()
		messages, _ := command.CombinedOutput()
		for _, part := range []string{want, "read: 0 written", "wrote 0 files"} {
			if command.ProcessState.ExitCode() != int(failed) || !bytes.Contains(messages, []byte(part)) || len(treeOf(t, command.Dir)) > 0 {
				t.Errorf("want status 1, no file and %q, got %v: %s", part, command.ProcessState, messages)
			}
		}
	}
}

func TestEveryOutputGetsOnlyItsOwnKeysAndNames(t *testing.T) {
	t.Parallel()
	var ng testcap.Format
	var log string
	var names, frames [][]byte
	for n := range byte(3) {
		hello, client := testcap.Hello{Name: fmt.Sprint("host", n, ".example"), Random: [32]byte{n, 1}}, fmt.Sprintf("10.0.0.%d:5000", n+1)
		log += fmt.Sprintf("CLIENT_RANDOM %x key-%d\n", hello.Random, n)
		names = append(names, ng.Option(1, fmt.Appendf([]byte{10, 0, 0, n + 1}, "name-%d\x00", n)))
		frames = append(frames, testcap.TCP(client, "10.0.0.9:443", testcap.Segment{Flags: "PA", Payload: hello.Record()}))
	}
	frames = append(frames, testcap.TCP("10.0.0.9:443", "10.0.0.2:5000", testcap.Segment{Flags: "A"}))
	input := testcap.WriteTemp(t, "in.pcapng", slices.Concat(testcap.Format{Secrets: log}.Pcapng(testcap.Packets(frames...)),
		ng.Block(4, append(names, ng.Option(0, nil))...), ng.Block(0x40000bad, []byte("1234local"))))

	const everything, own = "key-0 key-1 key-2 name-0 name-1 name-2", "key-1 name-1"
	for options, want := range map[string]string{
		"":                           everything + " local",
		"--snaplen 9999":             everything,
		"--id 1":                     own,
		"--min-packets 2":            own,
		"--name host1.example":       own,
		"-port 1":                    "",
		"--mask mac":                 "",
		"--mask ip --secrets needed": "key-0 key-1 key-2",
		"--id 1 --secrets all":       "key-0 key-1 key-2 name-1",
		"--id 1 --secrets none":      "name-1",
	} {
		args, archive := append(strings.Fields(options), input), filepath.Join(t.TempDir(), "a.capz")
		succeed(t, append(args, "--archive", archive)...)
		for kind, data := range map[string][]byte{
			"-w":        succeed(t, append(args, "-y", "pcapng", "-w", "-")...),
			"--pipe":    succeed(t, append(args, "-y", "pcapng", "--pipe")...),
			"--archive": succeed(t, archive, "-y", "pcapng", "-w", "-"),
		} {
			got := slices.DeleteFunc(strings.Fields(everything+" local"), func(word string) bool { return !bytes.Contains(data, []byte(word)) })
			if strings.Join(got, " ") != want && (kind != "--pipe" || strings.Join(got, " ")+" local" != want) {
				t.Errorf("%s %s holds %v, want %s", kind, options, got, want)
			}
		}
	}
}
