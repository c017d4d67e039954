package files_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/files"
	"github.com/capsplit/capsplit/split/group"
)

func writeOneFile(t *testing.T, path string, format files.Format, appending bool, capture []byte) error {
	t.Helper()
	source, err := pcapio.NewReader(t.Context(), pcapio.NewInput("in", bytes.NewReader(capture)), pcapio.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer source.Close()
	out, err := files.CreateOneFile(t.Context(), path, format, fsys.TargetOptions{Append: appending})
	if err != nil {
		return err
	}
	_, err = split.Run(t.Context(), source, split.Options{Group: mustGroup(t, "nosplit")}, out.Sinks()...)
	_, closeErr := out.Close()
	return errors.Join(err, closeErr, out.Release(err == nil))
}

// wholeFrames counts the frames of a little-endian classic file, none of which
// may be longer than its snap length.
func wholeFrames(t *testing.T, file []byte) int {
	t.Helper()
	frames := testcap.Read(t, file).Frames()
	for _, frame := range frames {
		if snap := binary.LittleEndian.Uint32(file[16:]); len(frame) > int(snap) {
			t.Errorf("a frame of %d bytes is in a file whose snap length is %d", len(frame), snap)
		}
	}
	return len(frames)
}

func TestAppendingNeverLeavesAFrameLongerThanTheSnapLength(t *testing.T) {
	short := testcap.Format{SnapLength: 96}.Pcap(testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil)))
	long := testcap.Pcap(testcap.Packets(testcap.UDP("10.0.0.1:1", "10.0.0.2:2", nil), testcap.UDP("10.0.0.1:1", "10.0.0.2:2", make([]byte, 1000))))
	for compression, wantFiles := range map[files.Compression]int{files.Plain: 1, files.Gzip: 2} {
		format := files.Format{Compression: compression}
		set := files.Set{Dir: t.TempDir(), Group: group.Sessions(), Format: format, Earlier: files.Append}
		path := filepath.Join(t.TempDir(), "one.pcap")
		var err error
		for _, capture := range [][]byte{short, long} {
			if _, _, err := (trial{Set: set}).run(capture); err != nil {
				t.Fatal(err)
			}
			err = writeOneFile(t, path, format, true, capture)
		}
		outputs, frames := contents(t, set.Dir), 0
		for _, file := range outputs {
			frames += wholeFrames(t, file)
		}
		if len(outputs) != wantFiles || frames != 3 {
			t.Errorf("compression %d: %d frames in %d files", compression, frames, len(outputs))
		}
		if compression == files.Gzip {
			if err == nil || !strings.Contains(err.Error(), "longer than the snap length") {
				t.Errorf("a compressed file was appended to, with the error %v", err)
			}
		} else if file, _ := os.ReadFile(path); err != nil || wholeFrames(t, file) != 3 {
			t.Errorf("the single file lacks frames (error: %v)", err)
		}
	}
}

func TestOneClassicFileTakesTheFinestTime(t *testing.T) {
	packets := testcap.Random(1, 4000, 3) // more than is converted at a time
	last := len(packets) - 1
	for i := range packets {
		packets[i].Time = testcap.Start.Add(time.Duration(i) * time.Microsecond)
	}
	packets[last].Time, packets[last].Interface = packets[last].Time.Add(7), 1
	micro, nano := testcap.Format{}, testcap.Format{Nanos: true}
	head, finer, tail := micro.Pcapng(nil), nano.InterfaceBlock(testcap.Ethernet), nano.PacketBlock(packets[last])
	body := micro.Pcapng(packets[:last])[len(head):]
	for name, capture := range map[string][]byte{
		"early.pcap.gz": slices.Concat(head, finer, body, tail),
		"late.pcap":     slices.Concat(head, body, finer, tail),
	} {
		dir, format := t.TempDir(), files.Format{}
		if strings.HasSuffix(name, ".gz") {
			format.Compression = files.Gzip
		}
		err := writeOneFile(t, filepath.Join(dir, name), format, false, capture)
		if err != nil || !bytes.Equal(contents(t, dir)[strings.TrimSuffix(name, ".gz")], nano.Pcap(packets)) {
			t.Errorf("%s is not the capture in nanoseconds (error: %v)", name, err)
		}
	}
}
