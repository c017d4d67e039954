package main

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestTcpdumpReadsADecapsulatedMirror(t *testing.T) {
	for _, wrap := range []func([]byte) []byte{erspanMirror, vxlanMirror} {
		tcpdump := exec.Command(testcap.Tool(t, "tcpdump"), "-nq", "-r", "-", "tcp port 80")
		tcpdump.Stdin = bytes.NewReader(succeed(t, pcapFileOf(t, eachWrapped(visitFrames(), wrap)), "-ip", "10.20.0.7", "--decap", "-w", "-"))
		if lines := output(t, tcpdump); bytes.Count(lines, []byte("\n")) != 5 {
			t.Errorf("tcpdump sees\n%s", lines)
		}
	}
}

// tunnelledAndInner returns frames in every state that --decap meets, and those that it must make of them.
func tunnelledAndInner() (tunnelled, inner [][]byte) {
	large := testcap.UDP("10.20.0.9:7000", "10.20.0.53:7001", bytes.Repeat([]byte("large "), 50))
	reversed := func(frames [][]byte) [][]byte {
		frames = slices.Clone(frames)
		slices.Reverse(frames)
		return frames
	}
	add := func(want [][]byte, frames ...[]byte) {
		tunnelled, inner = append(tunnelled, frames...), append(inner, want...)
	}
	once, arp := [][]byte{large}, testcap.ARP("10.20.0.7", "10.20.0.1")
	add(visitFrames(), eachWrapped(visitFrames(), vxlanMirror)...)
	add(once, large)
	add([][]byte{arp}, vxlanMirror(arp))
	add(once, erspanMirror(vxlanMirror(large)))
	add(once, testcap.Fragment(vxlanMirror(large), 1, 128)...)
	add(once, reversed(testcap.Fragment(erspanMirror(large), 2, 128))...)
	add(once, testcap.Fragment(testcap.UDP("[2001:db8::1]:50000", "[2001:db8::2]:4789", vxlanMirror(large)[42:]), 3, 128)...)
	add(once, eachWrapped(reversed(testcap.Fragment(vxlanMirror(large), 4, 128)), erspanMirror)...)
	add(once, testcap.Fragment(vxlanMirror(large), 5, 16)...)
	add([][]byte{large, large}, eachWrapped(testcap.Fragment(vxlanMirror(large), 6, 128), slices.Clone, slices.Clone)...)
	plain, inside := testcap.Fragment(large, 7, 128), reversed(testcap.Fragment(large, 8, 128))
	add(plain, plain...)
	add(inside, eachWrapped(inside, vxlanMirror)...)
	inGTP := testcap.InGTP("192.0.2.1:2152", large)
	add([][]byte{slices.Concat(inGTP[:12], large[12:])}, inGTP)
	return tunnelled, inner
}

func TestDecapGivesWhatTheInnerFramesWould(t *testing.T) {
	tunnelled, inner := tunnelledAndInner()
	key := testcap.WriteTemp(t, "key", []byte(strings.Repeat("k", 32)))
	for _, encode := range []func([]testcap.Packet) []byte{testcap.Pcap, testcap.Pcapng} {
		// A joined packet has the time of its last fragment, so all have the same time here.
		write := func(frames [][]byte) string {
			packets := testcap.Packets(frames...)
			for i := range packets {
				packets[i].Time = testcap.Start
			}
			return testcap.WriteTemp(t, "in", encode(packets))
		}
		input, reference := write(tunnelled), write(inner)
		for _, options := range [][]string{
			{"--all"}, {"-s", "hostpair"}, {"-s", "name"}, {"-y", "stream"}, {"-y", "npy", "--first-bytes", "100"},
			{"--snaplen", "60"}, {"--mask", "ip"}, {"--pseudonymize", key}, {"--min-packets", "6"},
		} {
			got, want := filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "out")
			succeed(t, append([]string{input, "--decap", "-o", got}, options...)...)
			succeed(t, append([]string{reference, "-o", want}, options...)...)
			files, wanted := treeOf(t, got), treeOf(t, want)
			delete(files, "in.csv") // an array's table names its directory
			delete(wanted, "in.csv")
			if len(files) == 0 || !files.equals(wanted) {
				t.Errorf("%v gives other files", options)
			}
		}
	}
}

func TestDecapStoresTheInnerFrames(t *testing.T) {
	tunnelled, inner := tunnelledAndInner()
	input, archive, store := pcapFileOf(t, tunnelled), filepath.Join(t.TempDir(), "a.capz"), filepath.Join(t.TempDir(), "store")
	succeed(t, input, "--decap", "--archive", archive)
	succeed(t, "record", store, input, "--decap")
	for _, stored := range []string{archive, store} {
		if !slices.EqualFunc(framesWritten(t, stored), inner, bytes.Equal) || len(framesWritten(t, stored, "-port", "80")) != 5 {
			t.Errorf("%s has other frames", stored)
		}
	}
}

func TestDecapSelectsPacketsAsCaptured(t *testing.T) {
	frames := eachWrapped(visitFrames(), vxlanMirror, func(frame []byte) []byte {
		return testcap.UDP("192.0.2.3:1", "192.0.2.2:4800", vxlanMirror(frame)[42:])
	})
	got := framesWritten(t, pcapFileOf(t, frames), "-ip", "192.0.2.3", "--decap", "--tunnel-port", "vxlan=4800")
	if !slices.EqualFunc(got, visitFrames(), bytes.Equal) {
		t.Errorf("got %x", got)
	}
}

func TestDecapKeepsFragmentsThatItCannotJoin(t *testing.T) {
	fragments := testcap.Fragment(vxlanMirror(testcap.UDP("10.20.0.9:7000", "10.20.0.53:7001", make([]byte, 300))), 1, 128)
	out := filepath.Join(t.TempDir(), "out.pcap")
	frames := slices.Concat(fragments[:2], visitFrames())
	_, messages := inProcess(t, pcapFileOf(t, frames), "--decap", "-w", out)
	if !strings.Contains(messages, "on 2 IP fragments") || !slices.EqualFunc(testcap.ReadFile(t, out).Frames(), frames, bytes.Equal) {
		t.Errorf("the messages are %q", messages)
	}
}

func TestDecapJoinsFragmentsThatLieInDifferentBatches(t *testing.T) {
	inner := testcap.UDP("10.20.0.9:7000", "10.20.0.53:7001", make([]byte, 200))
	fragments, between := testcap.Fragment(vxlanMirror(inner), 1, 160), slices.Repeat(visitFrames(), 1000)
	got := framesWritten(t, pcapFileOf(t, slices.Concat(fragments[:1], between, fragments[1:])), "--decap")
	if !slices.EqualFunc(got, append(between, inner), bytes.Equal) {
		t.Errorf("got %d packets", len(got))
	}
}

func TestDecapIsRefusedWhereNoTunnelIsEntered(t *testing.T) {
	for _, option := range []string{"--compat", "--tunnel=outer"} {
		if _, message := inProcess(t, pcapFileOf(t, visitFrames()), "--decap", option, "-o", t.TempDir()); !strings.Contains(message, "--decap cannot be used with") {
			t.Errorf("%s: the message is %q", option, message)
		}
	}
}
