package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
)

// A handover is a run that prepares a capture for a third party. The capture has known
// addresses, names and keys planted in it, and all output goes to the folder "sent".
type handover struct {
	*rapid.T
	planted
	dir string
}

func newHandover(t *rapid.T, parent string) handover {
	dir, err := os.MkdirTemp(parent, "")
	if err != nil {
		t.Fatal(err)
	}
	h := handover{t, plant(rapid.Uint64().Draw(t, "seed")), dir}
	h.write("case.key", []byte(strings.Repeat("5a", 32)))
	return h
}

func (h handover) pick(what string, choices ...string) string {
	return rapid.SampledFrom(choices).Draw(h.T, what)
}

func (h handover) write(name string, content []byte) {
	path := filepath.Join(h.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		h.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o666); err != nil {
		h.Fatal(err)
	}
}

func (h handover) writeCapture(name string, frames ...[][]byte) {
	format := testcap.Format{BigEndian: rapid.Bool().Draw(h.T, "big-endian")}
	// A block that is cut off gives a warning, which names the input.
	h.write(name, append(h.pcapng(format, slices.Concat(frames...)), format.Words(6, 64)...))
}

// run runs capsplit with arguments that are separated by spaces. A ~ stands for a space inside one.
func (h handover) run(line string) []byte {
	command := exec.Command("capsplit")
	for word := range strings.FieldsSeq(line) {
		command.Args = append(command.Args, strings.ReplaceAll(word, "~", " "))
	}
	var messages bytes.Buffer
	command.Dir, command.Stderr = h.dir, &messages
	out, err := command.Output()
	if err != nil {
		h.Fatalf("capsplit %s: %v\n%s", line, err, &messages)
	}
	return out
}

// expectHidden runs a command line, and looks for the planted values in all that it has written.
func (h handover) expectHidden(line string) {
	h.write("sent/stdout", nil)
	h.write("sent/stdout", h.run(line))
	sent, err := readTree(filepath.Join(h.dir, "sent"))
	if err != nil {
		h.Fatal(err)
	}
	for _, packed := range []string{"sent/x.capz", "sent/store"} {
		if strings.Contains(line, packed) {
			sent["its packets"] = h.run(packed + " -y pcapng -w -")
			sent["its index"] = h.run("list " + packed + " --format json --columns +names")
		}
	}
	size := 0
	for name, content := range sent {
		size += len(content)
		for _, secret := range h.spellings() {
			if at := bytes.Index(append([]byte(name), content...), secret); at >= 0 {
				h.Fatalf("after capsplit %s, %s has %q at byte %d", line, name, secret, at-len(name))
			}
		}
	}
	if size < 100 {
		h.Fatalf("capsplit %s wrote only %d bytes", line, size)
	}
}

func TestPseudonymsLeaveNothingThatWasPlanted(t *testing.T) {
	parent := t.TempDir()
	testcap.CheckProperty(t, func(t *rapid.T) {
		h := newHandover(t, parent)
		client := h.client.String()
		input := h.pick("input", "in/day.pcapng", "in/day.pcap.TCP_"+strings.ReplaceAll(client, ".", "-")+"_80.pcapng", "in/"+h.name+"/"+client+".pcapng",
			"in/day.pcap.Name_"+h.name+".pcapng", "in/"+strings.ReplaceAll(h.client6.String(), ":", "-")+".pcapng")
		h.writeCapture(input, h.headerFrames(), h.nameFrames(), h.payloadFrames())
		h.write(h.name+".txt", []byte(client+"\n"+h.name+"\n"+h.server6.String()+"\n"))
		if rapid.IntRange(0, 9).Draw(t, "recorded") == 0 {
			h.expectHidden("record sent/store " + input + " --pseudonymize case.key --compress none --summary sent/summary.json")
			return
		}
		ids := strings.Fields(string(h.run("list " + input + " --format csv --columns community_id")))
		selection := h.pick("selection", "", "", "-ip "+client, "--ip="+client+"/32,"+h.client6.String(), "-f host~"+client+"~or~ether~host~"+testcap.MAC(h.server6).String(),
			"--name "+h.name, "--contains "+h.tlsKey[:32], "--regex "+strings.ReplaceAll(h.name, ".", `\W`), "--community-id "+ids[1], "--match "+h.name+".txt --hits sent/hits.csv")
		columns := "+input,bucket"
		output := h.pick("output", "-w sent/x.pcapng", "-y pcapng -w -", "--archive sent/x.capz --compress none", "--bundle sent/x.tar --all -y pcapng", "--pipe",
			"-o sent/out", "-o sent/out --all -y pcapng -s host", "-o sent/out -y pcapng -s mac", "-o sent/out -y pcapng -s interface", "-o sent/out --tunnel inner",
			"-o sent/out -y npy --first-bytes 999", "-o sent/out --prefix "+h.name, "-o sent/out --keep-dirs in/other.pcapng")
		h.writeCapture("in/other.pcapng", h.headerFrames())
		if strings.Contains(output, "npy") {
			columns += ",label"
		}
		reports := " --manifest sent/rows.csv --columns " + columns + " --summary sent/summary.json --receipt sent/receipt.json"
		h.expectHidden(input + " --pseudonymize case.key " + selection + " " + output + reports)
		if receipt := h.read("sent/receipt.json"); bytes.Contains(receipt, []byte(ids[1])) {
			t.Fatalf("the receipt has a real Community ID: %s", receipt)
		}
		h.run("verify sent/receipt.json --strict")
	})
}

func (h handover) read(name string) []byte {
	content, err := os.ReadFile(filepath.Join(h.dir, name))
	if err != nil {
		h.Fatal(err)
	}
	return content
}

func TestMasksAndKeptPayloadsLeaveNothingOutsidePayloads(t *testing.T) {
	parent := t.TempDir()
	testcap.CheckProperty(t, func(t *rapid.T) {
		h := newHandover(t, parent)
		hiding := h.pick("hiding", "--mask mac,ip", "--pseudonymize case.key --keep-payloads", "--mask shortcuts", "--pseudonymize case.key --keep-payloads --mask name")
		if strings.HasSuffix(hiding, "ip") || strings.HasSuffix(hiding, "payloads") {
			h.writeCapture("day.pcapng", h.headerFrames())
		} else {
			h.writeCapture("day.pcapng", h.headerFrames(), h.nameFrames())
		}
		output := h.pick("output", "-w sent/x.pcapng", "--snaplen 90 -w sent/x.pcapng", "--archive sent/x.capz --compress none", "--pipe --all -y pcapng",
			"-o sent/out -s packets=3 -y pcapng", "-o sent/out -s nosplit -y pcapng")
		h.expectHidden("day.pcapng " + hiding + " " + output)
	})
}

func TestNamesGroupPseudonymsOnlyWithKeptPayloads(t *testing.T) {
	dir := t.TempDir()
	key, sample := filepath.Join(dir, "case.key"), "../../testdata/sample.pcap"
	if err := os.WriteFile(key, []byte(strings.Repeat("5a", 32)), 0o666); err != nil {
		t.Fatal(err)
	}
	rows := func(out string, options ...string) string {
		return string(succeed(t, append(options, sample, "-s", "name", "-o", filepath.Join(dir, out), "--manifest", "-", "--columns", "bucket,packets,name")...))
	}
	if got, want := rows("hidden", "--pseudonymize", key, "--keep-payloads"), rows("real"); got != want || !strings.Contains(got, "Name_") {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if got, messages := inProcess(t, sample, "-s", "name", "--pseudonymize", key, "-o", filepath.Join(dir, "refused")); got != wrongUsage {
		t.Errorf("status %d: %s", got, messages)
	}
}

func TestAReceiptOfTheReleaseStillVerifies(t *testing.T) {
	got, messages := inProcess(t, "verify", "--strict", "../../testdata/golden/v1-receipt/receipt.json")
	if got != done || !strings.Contains(messages, "3 of 3 files as recorded") {
		t.Errorf("status %d: %s", got, messages)
	}
}

func TestAMaskKeepsTheSecretsThatAreAskedFor(t *testing.T) {
	p, path := plant(1), filepath.Join(t.TempDir(), "day.pcapng")
	if err := os.WriteFile(path, p.pcapng(testcap.Format{}, p.headerFrames()), 0o666); err != nil {
		t.Fatal(err)
	}
	got := succeed(t, path, "--mask", "mac,ip", "--secrets", "all", "-y", "pcapng", "-w", "-")
	if bytes.Count(got, []byte(p.tlsKey)) != 1 || bytes.Contains(got, p.client.AsSlice()) || len(testcap.Read(t, got).Packets) != 1+len(p.headerFrames()) {
		t.Errorf("got %q", got)
	}
}
