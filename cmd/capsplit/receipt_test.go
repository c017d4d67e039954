package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/files"
)

type receiptEntry struct {
	Path   string
	Size   int
	SHA256 string
}

func entryOf(path string, data []byte) receiptEntry {
	return receiptEntry{path, len(data), fmt.Sprintf("%x", sha256.Sum256(data))}
}

func TestAReceiptHashesAllThatWasReadAndWritten(t *testing.T) {
	t.Parallel()
	capture := testcap.Pcap(testcap.Sample())
	for _, line := range []string{
		"in.pcap -o out --subdirs --manifest out/rows.csv --summary s.json", "in.pcap -w x.pcapng.gz", "in.pcap -w x.pcap --shard 1/2 --manifest m.csv",
		"in.pcap --archive x.capz", "in.pcap --bundle x.zip", "in.pcap --bundle x.zip -port 9", "in.pcap -y npy --first-bytes 9 -o out", "in.pcap -y stream -o out",
		"in.pcap -w -", "in.pcap --archive -", "in.pcap --pipe", "in.pcap --bundle -", "in.pcap -o out --manifest -", "in.pcap -o out --summary -",
		"- -w x.pcap", "- --min-packets 3 -o out", "- --packet 1 -w x.pcap",
	} {
		dir := filepath.Dir(testcap.WriteTemp(t, "in.pcap", capture))
		command := exec.Command("capsplit", strings.Fields(line+" --receipt r.json")...)
		command.Dir, command.Stdin = dir, bytes.NewReader(capture)
		stdout := output(t, command)
		var got struct {
			Version           string
			Command           []string
			Started, Finished time.Time
			Summary           struct {
				Read int `json:"packets_read"`
			}
			Inputs, Outputs []receiptEntry
		}
		if err := json.Unmarshal(testcap.FileBytes(t, filepath.Join(dir, "r.json")), &got); err != nil {
			t.Fatal(err)
		}
		if got.Version == "" || !strings.HasPrefix(strings.Join(got.Command[1:], " "), line) || got.Finished.Before(got.Started) || got.Summary.Read == 0 {
			t.Errorf("%s: the head is %+v", line, got)
		}
		if len(got.Inputs) != 1 || got.Inputs[0] != entryOf(strings.Fields(line)[0], capture) {
			t.Errorf("%s: the inputs are %v", line, got.Inputs)
		}
		want, listed := map[receiptEntry]bool{}, map[receiptEntry]bool{}
		if len(stdout) > 0 {
			want[entryOf("-", stdout)] = true
		}
		for name, data := range treeOf(t, dir) {
			if name != "in.pcap" && name != "r.json" && !files.IsMarker(name) {
				want[entryOf(filepath.FromSlash(name), data)] = true
			}
		}
		for _, entry := range got.Outputs {
			entry.Path = filepath.FromSlash(entry.Path) // one from the command line is recorded as it was typed
			listed[entry] = true
		}
		if !maps.Equal(listed, want) || len(listed) != len(got.Outputs) {
			t.Errorf("%s: the outputs are\n%v, want\n%v", line, got.Outputs, want)
		}
	}
}

func TestAReceiptNamesAFileOnStandardInput(t *testing.T) {
	t.Parallel()
	capture := testcap.Pcap(testcap.Sample())
	file, err := os.Open(testcap.WriteTemp(t, "in.pcap", capture))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	command := exec.Command("capsplit", "-w", os.DevNull, "--receipt", "-")
	command.Stdin = file
	if receipt := output(t, command); bytes.Count(receipt, []byte(entryOf("", capture).SHA256)) != 1 {
		t.Errorf("the input's hash is not in %s", receipt)
	}
}
