package main

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/capsplit/capsplit/internal/testcap"
)

// damagedCaptures returns the sample with both lengths of its 11th record too
// large, and with nanoseconds under a microsecond header. Each comes with its repair.
func damagedCaptures() map[string][]byte {
	packets := testcap.Sample()
	overrun := testcap.Pcap(packets)
	lengths := overrun[len(testcap.Pcap(packets[:10]))+8:]
	binary.LittleEndian.PutUint32(lengths, 60_000)
	binary.LittleEndian.PutUint32(lengths[4:], 60_000)
	overrunBlock := testcap.Pcapng(packets)
	block := overrunBlock[len(testcap.Pcapng(packets[:10])):]
	binary.LittleEndian.PutUint32(block[4:], 60_032)
	copy(block[20:], lengths[:8])
	nanos := testcap.Format{Nanos: true}.Pcap(packets)

	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, _ = writer.Write(overrun) // a Buffer takes all
	_ = writer.Close()
	return map[string][]byte{
		"overrun.pcap": overrun, "overrun.pcapng": overrunBlock, "overrun.pcap.gz": compressed.Bytes(),
		"without-11th.pcap": testcap.Pcap(slices.Delete(packets, 10, 11)),
		"ns.pcap":           slices.Concat(overrun[:4], nanos[4:]), "nanos.pcap": nanos,
	}
}

// TestDamage runs the scripts in testdata/damage. The archive and the sidecars
// there were made from damagedCaptures by commit 707ed56, which saw no damage in them.
func TestDamage(t *testing.T) {
	setUp := func(env *testscript.Env) error {
		err := errors.Join(setUpScript(env), os.CopyFS(filepath.Join(env.WorkDir, "old"), os.DirFS("testdata/damage/old")))
		for name, data := range damagedCaptures() {
			path := filepath.Join(env.WorkDir, name)
			err = errors.Join(err, os.WriteFile(path, data, 0o666), os.Chtimes(path, testcap.Start, testcap.Start))
		}
		return err
	}
	testscript.Run(t, testscript.Params{Dir: "testdata/damage", Cmds: scriptCommands(), Setup: setUp})
}
