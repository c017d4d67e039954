package pcapio

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

func expectForeign(t *testing.T, err error, what, remedy string) {
	t.Helper()
	if e := expectError[*NotCaptureError](t, err); !strings.Contains(e.What, what) || !strings.Contains(e.Remedy, remedy) {
		t.Errorf("%v; want %q and %q", e, what, remedy)
	}
}

func TestForeignInputsAreNamed(t *testing.T) {
	capture := testcap.Pcap(testcap.Random(1, 3, 1))
	forms, ng := compressedForms(t, capture), string(testcap.Pcapng(nil))
	tar := patched(make([]byte, 1024), 257, []byte("ustar"))
	for _, c := range []struct{ data, what, remedy string }{
		{"", "empty", "check"},
		{"\xd4\xc3", "too short", "again"},
		{"GMBU\x00\x02", "NetMon", "editcap"},
		{"snoop\x00\x00\x00\x00\x00\x00\x02", "snoop", "editcap"},
		{string(patched(patched(make([]byte, 512), 0, little.Words(65536)), 72, []byte{2, 0, 2, 0xc0})), "ETL", "etl2pcap"},
		{strings.Repeat("\x00\x00\x00\x00\x00\xf1\x53\x65\x02\x04\x00\x50\x00\x00\x00\x40"+string(make([]byte, 64)), 3), "ERF", "editcap"},
		{"PK\x03\x04", "zip", "unzip"},
		{"7z\xbc\xaf\x27\x1c", "7z", "unpack"},
		{string(tar), "tar", "unpack"},
		{string(compressedForms(t, tar)["gzip"]), "after gzip", "tar"},
		{string(compressedForms(t, forms["zstd"])["gzip"]), "compressed once more", "decompress"},
		{"\x5d\x00\x00\x80\x00", "lzma", "xz -dc"},
		{string(compressedForms(t, slices.Concat(little.Words(archiveMagic, 4), []byte("capz")))["gzip"]), "archive (after gzip", "decompress"},
		{"version https://git-lfs.github.com/spec/v1\n", "Git LFS", "git lfs pull"},
		{"\n\n<!DOCTYPE html>\n<title>é</title>", "HTML", "raw file"},
		{"12:00:00.000001 IP 10.0.0.1.53 > 10.0.0.2.53: UDP, length 4\n", "tcpdump's text", "-w"},
		{"\xff\xfe\xd4\x00\xc3\x00", "PowerShell", "-w FILE"},
		{"\ufeffÔÃ²¡\x02\x00", "UTF-8", "-w FILE"},
		{strings.ToValidUTF8(string(capture), "\ufffd"), "UTF-8", "-w FILE"},
		{strings.ReplaceAll(ng, "\n", "\r\n"), "line ends", "binary mode"},
		{strings.ReplaceAll(ng, "\r\n", "\n"), "line ends", "binary mode"},
		{string(make([]byte, 5000)), "zeros", "check"},
		{"Welcome\ntcpdump: listening\n" + string(capture), "27 bytes of text", "tail -c +28"},
		{"\r\n" + ng, "2 bytes of text", "tail -c +3"},
		{"a shopping list\n", "text", "tcpdump -w"},
		{"\x00\x01\x02\x03\x04", "not a pcap", "editcap"},
		{string(slices.Concat(little.Words(archiveMagic, 4), []byte("capz"), forms["zstd"])), "archive", "recover"},
		{string(slices.Concat(little.Words(archiveMagic, 4), []byte("cbpz"), forms["zstd"])), "archive", "recover"},
		{string(slices.Concat(little.Words(archiveMagic+1, 4), []byte("capz"), forms["zstd"])), "archive", "recover"},
	} {
		expectForeign(t, read(t, []byte(c.data)).err, c.what, c.remedy)
	}
}

func TestFormatsThatEditcapWritesAreNamed(t *testing.T) {
	editcap, path := testcap.Tool(t, "editcap"), writeFile(t, testcap.Pcap(testcap.Random(1, 9, 2)))
	for format, what := range map[string]string{"snoop": "snoop", "netmon1": "NetMon", "netmon2": "NetMon"} {
		if output, err := exec.Command(editcap, "-F", format, path, path+format).CombinedOutput(); err != nil {
			t.Fatalf("editcap: %v: %s", err, output)
		}
		_, err := Open(t.Context(), path+format, ReadOptions{})
		expectForeign(t, err, what, "editcap")
	}
}

func TestSlowTextIsNamedWithoutWaitingForMore(t *testing.T) {
	_, err := NewReader(t.Context(), quietStream(t, []byte("tcpdump: listening on lo\n")), ReadOptions{})
	expectForeign(t, err, "tcpdump's text", "-w -")
}

func TestPathsThatCannotBeRead(t *testing.T) {
	_, err := OpenInput(t.TempDir())
	expectForeign(t, err, "directory", "inside")

	missing := filepath.Join(t.TempDir(), "missing.pcap")
	_, err = OpenInput(missing)
	if !errors.Is(err, fs.ErrNotExist) || strings.Count(err.Error(), missing) != 1 {
		t.Errorf("a missing file: %v", err)
	}
	err = accessError("secret.pcap", &os.PathError{Op: "open", Path: "secret.pcap", Err: fs.ErrPermission})
	if !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "change its permissions") {
		t.Errorf("a forbidden file: %v", err)
	}
}
