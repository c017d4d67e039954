//go:build unix

package main

import (
	"bytes"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// live is the program reading a pipe that stays open.
type live struct {
	*exec.Cmd
	in       io.WriteCloser
	messages bytes.Buffer
}

func startLive(t *testing.T, args ...string) *live {
	t.Helper()
	return startProcess(t, exec.CommandContext(t.Context(), "capsplit", args...))
}

func startProcess(t *testing.T, command *exec.Cmd) *live {
	t.Helper()
	l := &live{Cmd: command}
	l.Stderr = &l.messages
	var err error
	if l.in, err = l.StdinPipe(); err == nil {
		err = l.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	return l
}

func (l *live) feed(t *testing.T, data []byte) {
	t.Helper()
	if _, err := l.in.Write(data); err != nil {
		t.Fatal(err)
	}
}

func (l *live) stop(t *testing.T, signal syscall.Signal) int {
	t.Helper()
	if err := l.Process.Signal(signal); err != nil {
		t.Fatal(err)
	}
	_ = l.Wait() // the status tells
	return l.ProcessState.ExitCode()
}

func awaitContent(t *testing.T, path string, want []byte) {
	t.Helper()
	eventually(t, path+" has its packets", func() bool {
		got, _ := os.ReadFile(path)
		return bytes.Equal(got, want)
	})
}

func TestAQuietPipeIsFlushedAndASignalStopsTheRun(t *testing.T) {
	t.Parallel()
	// The last packet waits for a first fragment that never comes.
	lone := testcap.Fragment(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", make([]byte, 100)), 1, 64)[1]
	capture := testcap.Pcap(append(describedPackets(smallCapture), testcap.Packets(lone)...))
	for signal, options := range map[syscall.Signal]string{syscall.SIGINT: "--threads=2", syscall.SIGTERM: "--no-pipeline"} {
		dir := t.TempDir()
		l := startLive(t, "-s", "nosplit", "-o", dir, "--flush", "100ms", options)
		l.feed(t, append(capture[:len(capture):len(capture)], 1, 2, 3))
		awaitContent(t, filepath.Join(dir, "SplitCap.NoSplit.pcap"), capture)
		if got := l.stop(t, signal); got != 128+int(signal) || !strings.Contains(l.messages.String(), "9 packets read: 9 written") {
			t.Errorf("%v gives status %d: %s", signal, got, &l.messages)
		}
		if !treeOf(t, dir).takeMarker() {
			t.Errorf("after %v the run looks finished", signal)
		}
	}
}

func TestASignalEndsAStreamThatIsListedOrDescribed(t *testing.T) {
	t.Parallel()
	// It is more than a pipe and the reader's buffers hold, so its start has been read once it is fed.
	capture := testcap.Pcap(slices.Repeat(describedPackets(smallCapture), 20_000))
	for _, name := range []string{"list", "info"} {
		var out bytes.Buffer
		command := exec.CommandContext(t.Context(), "capsplit", name)
		command.Stdout = &out
		l := startProcess(t, command)
		l.feed(t, capture)
		if got := l.stop(t, syscall.SIGINT); got != 130 || !strings.Contains(out.String(), "10.0.0.3") {
			t.Errorf("%s gives status %d and %q: %s", name, got, &out, &l.messages)
		}
	}
}

func TestARunThatCannotStopSaysHowToEndIt(t *testing.T) {
	t.Parallel()
	dir, messages := t.TempDir(), filepath.Join(t.TempDir(), "messages")
	script := `mkfifo "$0/unread" && exec capsplit "$1" -o "$0" -s nosplit -q --summary "$0/unread" 2> "$2"`
	capture := testcap.Pcap(describedPackets(smallCapture))
	l := startProcess(t, exec.CommandContext(t.Context(), "sh", "-c", script, dir, testcap.WriteTemp(t, "in", capture), messages))
	awaitContent(t, filepath.Join(dir, "in.NoSplit.pcap"), capture)
	if err := l.Process.Signal(syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	eventually(t, "it names the second signal", func() bool { return bytes.Contains(testcap.FileBytes(t, messages), []byte("second signal")) })
	if got := l.stop(t, syscall.SIGTERM); got != 143 {
		t.Errorf("a second signal gives status %d", got)
	}
}

func TestASecondRunRefusesAndAKilledRunIsNoticed(t *testing.T) {
	t.Parallel()
	dir, capture := t.TempDir(), testcap.Pcap(describedPackets(smallCapture))
	first := startLive(t, "-s", "nosplit", "-o", dir, "--flush", "100ms")
	first.feed(t, capture)
	path := filepath.Join(dir, "SplitCap.NoSplit.pcap")
	awaitContent(t, path, capture)

	again := []string{testcap.WriteTemp(t, "SplitCap", capture), "-s", "nosplit", "-o", dir}
	if got, messages := inProcess(t, append(again, "-d")...); got != failed || !strings.Contains(messages, "another run") {
		t.Errorf("beside a live run: status %d: %s", got, messages)
	}
	awaitContent(t, path, capture)
	first.stop(t, syscall.SIGKILL)
	if got, messages := inProcess(t, again...); got != failed || !strings.Contains(messages, "did not finish") {
		t.Errorf("after a kill: status %d: %s", got, messages)
	}
	if got, messages := inProcess(t, append(again, "-d")...); got != done || !strings.Contains(messages, "did not finish") || treeOf(t, dir).takeMarker() {
		t.Errorf("with -d: status %d, or the marker stands: %s", got, messages)
	}
}

func TestARunKilledBetweenTwoInputsIsNoticed(t *testing.T) {
	t.Parallel()
	dir, capture := t.TempDir(), testcap.Pcap(describedPackets(smallCapture))
	args := []string{testcap.WriteTemp(t, "first", capture), "-", "-s", "nosplit", "-o", dir, "--no-pipeline"}
	l := startLive(t, args...)
	awaitContent(t, filepath.Join(dir, "first.NoSplit.pcap"), capture)
	eventually(t, "the first input is done", func() bool {
		entries, _ := os.ReadDir(dir)
		return len(entries) <= 2
	})
	l.stop(t, syscall.SIGKILL)
	if !treeOf(t, dir).takeMarker() {
		t.Error("the run looks finished")
	}

	again := startLive(t, append(args, "-d")...)
	again.feed(t, capture)
	again.in.Close()
	if err := again.Wait(); err != nil || !strings.Contains(again.messages.String(), "did not finish") || treeOf(t, dir).takeMarker() {
		t.Errorf("with -d: %v, or the marker stands: %s", err, &again.messages)
	}
}

func TestStandardOutputByAnotherName(t *testing.T) {
	t.Parallel()
	capture := testcap.Pcap(describedPackets(smallCapture))
	input, redirected := testcap.WriteTemp(t, "in.pcap", capture), filepath.Join(t.TempDir(), "out")
	output(t, exec.Command("sh", "-c", `capsplit "$0" --shard 0/1 -w /dev/stdout > "$1"`, input, redirected))
	if !bytes.Equal(testcap.FileBytes(t, redirected), capture) {
		t.Error("a shard did not write to /dev/stdout as given")
	}

	reader, closed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer closed.Close()
	reader.Close()
	command := exec.Command("capsplit", input, "--archive", "/dev/stdout")
	var messages bytes.Buffer
	command.Stdout, command.Stderr = closed, &messages
	if err := command.Run(); err != nil || messages.Len() > 0 {
		t.Errorf("an archive into a closed pipe: %v: %s", err, &messages)
	}
}

func TestAFailedOutputIsExplainedAndNotCountedAsWritten(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Sample()))
	for script, want := range map[string]string{
		`capsplit "$0" --pipe 1< "$0.closed"`:                   "standard output",
		`ulimit -f 1; capsplit "$0" -y npy --first-bytes 10000`: "in.pcap.npy: file too large; raise",
	} {
		command := exec.Command("sh", "-c", `: > "$0.closed"; `+script, input)
		command.Dir = t.TempDir()
		messages, _ := command.CombinedOutput()
		for _, part := range []string{want, "read: 0 written", "wrote 0 files"} {
			if command.ProcessState.ExitCode() != int(failed) || !bytes.Contains(messages, []byte(part)) {
				t.Errorf("%s: want status 1 and %q, got %v: %s", script, part, command.ProcessState, messages)
			}
		}
	}
}

func TestNamedPipesAtBothEnds(t *testing.T) {
	t.Parallel()
	dir, capture := t.TempDir(), testcap.Pcap(testcap.Random(1, 3000, 5))
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	for _, path := range []string{in, out} {
		if err := syscall.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	go func() { _ = os.WriteFile(in, capture, 0o600) }()
	l := startLive(t, in, "-w", out)
	if got := testcap.FileBytes(t, out); l.Wait() != nil || !bytes.Equal(got, capture) {
		t.Errorf("%d of %d bytes came through: %s", len(got), len(capture), &l.messages)
	}
}

func TestAClosedStandardOutputEndsTheRunQuietly(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(1, 20_000, 5)))
	for _, options := range []string{"-w -", "--pipe"} {
		messages, err := exec.Command("sh", "-c", `{ capsplit "$0" $1; echo $? >&2; } | head -c 1 >/dev/null`, input, options).CombinedOutput()
		if err != nil || string(messages) != "0\n" {
			t.Errorf("%s: %q, %v", options, messages, err)
		}
	}
}

func TestAnInputThatShrinksIsAnError(t *testing.T) {
	t.Parallel()
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(1, 60_000, 5)))
	command := exec.CommandContext(t.Context(), "capsplit", input, "-w", "-")
	var messages bytes.Buffer
	command.Stderr = &messages
	out, err := command.StdoutPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start", err)
	}
	// The run now waits for its reader, with most of the input still ahead.
	if _, err := io.ReadFull(out, make([]byte, 100)); err != nil {
		t.Fatal(err)
	}
	if err := os.Truncate(input, 1000); err != nil {
		t.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, out)
	_ = command.Wait()
	if command.ProcessState.ExitCode() != 1 || !strings.Contains(messages.String(), "in.pcap: the input file shrank") {
		t.Errorf("%v: %s", command.ProcessState, &messages)
	}
}

// privileged skips a test that the system does not allow, except in CI.
func privileged(t *testing.T, what string, err error) {
	t.Helper()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is needed in CI: %v", what, err)
	} else if err != nil {
		t.Skipf("%s is not allowed here: %v", what, err)
	}
}

func TestAFullFileSystem(t *testing.T) {
	t.Parallel()
	unshare := testcap.Tool(t, "unshare")
	privileged(t, "mounting in a user namespace", exec.Command(unshare, "-rm", "mount", "-t", "tmpfs", "none", t.TempDir()).Run())
	input := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(1, 20_000, 40)))
	clean, small, left := t.TempDir(), t.TempDir(), t.TempDir()
	succeed(t, input, "-o", clean)
	const script = `mount -t tmpfs -o size=1m none "$1" || exit; capsplit "$0" -o "$1" 2>&1; echo "status $?"; cp -R "$1/." "$2"`
	messages := string(output(t, exec.Command(unshare, "-rm", "sh", "-c", script, input, small, left)))
	got := treeOf(t, left)
	if !strings.Contains(messages, "no space left on device; free some space") || !strings.HasSuffix(messages, "status 1\n") || !got.takeMarker() || len(got) == 0 {
		t.Fatalf("%d files after: %s", len(got), messages)
	}
	checkWholePrefixes(t, got, treeOf(t, clean))
}

func TestLiveTcpdumpFeedsASplit(t *testing.T) {
	t.Parallel()
	tcpdump := testcap.Tool(t, "tcpdump")
	loopback := "lo0"
	if _, err := net.InterfaceByName("lo"); err == nil {
		loopback = "lo"
	}
	privileged(t, "capturing on loopback", exec.Command(tcpdump, "-i", loopback, "-L").Run())
	server, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	port, dir := strconv.Itoa(int(server.LocalAddr().(*net.UDPAddr).AddrPort().Port())), t.TempDir()

	l := startLive(t, "-y", "L7", "-o", dir, "--flush", "100ms")
	capture := exec.CommandContext(t.Context(), tcpdump, "-i", loopback, "-U", "--immediate-mode", "-w", "-", "udp port "+port)
	capture.Stdout = l.in
	if err := capture.Start(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "a datagram reaches its file", func() bool {
		_, _ = server.WriteTo([]byte("hello"), server.LocalAddr())
		got, _ := os.ReadFile(filepath.Join(dir, "SplitCap.UDP_127-0-0-1_"+port+"_127-0-0-1_"+port+".bin"))
		return bytes.HasPrefix(got, []byte("hello"))
	})
	_ = capture.Process.Signal(syscall.SIGTERM)
	_ = capture.Wait()
	l.in.Close()
	if l.Wait() != nil {
		t.Errorf("capsplit failed: %s", &l.messages)
	}
}
