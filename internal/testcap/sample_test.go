package testcap

import (
	"bytes"
	"flag"
	"os"
	"testing"
)

var writeSample = flag.Bool("write-sample", false, "write testdata/sample.pcap again")

func TestSampleFileIsWhatSampleMakes(t *testing.T) {
	const path = "../../testdata/sample.pcap"
	want := Pcap(Sample())
	if *writeSample {
		if err := os.WriteFile(path, want, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || !bytes.Equal(got, want) {
		t.Errorf("%s differs (%v); run this test with -write-sample", path, err)
	}
}
