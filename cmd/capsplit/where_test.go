package main

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func TestWhereKeepsThePacketsOfTheRowsThatListPrints(t *testing.T) {
	t.Parallel()
	file := testcap.WriteTemp(t, "in.pcap", testcap.Pcap(testcap.Random(1, 2000, 150)))
	for _, options := range [][]string{
		{"--where", "packets > 10 and client_size_mean > server_size_mean"},
		{"--where", "id > 20 and duration < 50ms", "--idle", "100ms", "--packet", "300-"},
		{"--where", "sessions > 1 or bytes > 10K", "-s", "server"},
		{"--where", "sessions > 2", "-s", "channel", "--idle", "100ms"},
	} {
		listed := 0
		for _, cell := range bytes.Fields(succeed(t, append([]string{"list", file, "--columns", "packets"}, options...)...))[1:] {
			packets, _ := strconv.Atoi(string(cell))
			listed += packets
		}
		written := len(testcap.Read(t, succeed(t, append(options, file, "-w", "-")...)).Packets)
		if written != listed || written == 0 || written == 2000 {
			t.Errorf("%v: the rows have %d packets, and %d were written", options, listed, written)
		}
	}
}

func TestRowsWithNamesAreTheSameFromAStore(t *testing.T) {
	t.Parallel()
	cut, _ := cutNames()
	varied := testcap.NewVaried(rand.New(rand.NewPCG(1, 2)), 60).FirstSection().Bytes()
	for _, capture := range [][]byte{cut, varied, testcap.Pcap(testcap.Sample())} {
		file, store := testcap.WriteTemp(t, "in.pcap", capture), filepath.Join(t.TempDir(), "store")
		succeed(t, "record", store, file, "--rotate", "1s")
		for _, options := range [][]string{
			{},
			{"--columns", "id,app,names,ja4", "--proto", "tcp"},
			{"-s", "channel", "--columns", "+sessions,interval_mean,interval_std,names"},
		} {
			got, want := succeed(t, slices.Concat([]string{"list", store}, options)...), succeed(t, slices.Concat([]string{"list", file}, options)...)
			if !bytes.Equal(got, want) {
				t.Errorf("%v: the store gives\n%s\nand the file\n%s", options, got, want)
			}
		}
	}
}
