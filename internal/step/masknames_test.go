package step_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/dissect"
	"github.com/capsplit/capsplit/internal/pipeline"
	"github.com/capsplit/capsplit/internal/splittest"
	"github.com/capsplit/capsplit/internal/step"
	"github.com/capsplit/capsplit/internal/testcap"
)

func edited(t *testing.T, edit *step.Edit, frames ...[]byte) (result [][]byte) {
	t.Helper()
	job := splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Group: "nosplit", Steps: []pipeline.Step{edit}}
	job.Run(t, splittest.Watch(func(window *bucket.Window) {
		for _, entry := range window.Entries {
			result = append(result, slices.Clone(window.Packets[entry.Index].Frame()))
		}
	}))
	if len(result) != len(frames) {
		t.Fatalf("%d of %d frames came through", len(result), len(frames))
	}
	return result
}

func segment(payload []byte) []byte {
	return testcap.TCP(client, server, testcap.Segment{Flags: "PA", Payload: payload})
}

func framesWithName(name string) [][]byte {
	const resolver = "10.0.0.1:53"
	long, query := testcap.Hello{Name: name, Padding: 1500}.Record(), testcap.UDP(client, resolver, testcap.DNSQuery(name))
	initial := testcap.QUICInitial{Version: 1, Connection: []byte("original"), Frames: testcap.CryptoFrame(0, testcap.Hello{Name: name}.Message())}
	return append([][]byte{
		segment(long[:1400]), segment(long[1400:]), segment(testcap.HTTPRequest(name)), query,
		testcap.UDP(client, server, testcap.Hello{Name: name, DTLS: true}.DTLSRecords(999)[0]),
		testcap.UDP(client, server, initial.Packet()),
		testcap.InVXLAN("192.0.2.1:5000", query),
		testcap.ICMP("10.0.0.1", "10.0.0.2", 3, 3, testcap.RawIP(query)),
	}, testcap.Fragment(testcap.UDP(client, resolver, testcap.DNSQuery(name, name, name)), 1, 32)...)
}

func TestNamesAreMaskedWithoutATrace(t *testing.T) {
	for _, fields := range []dissect.Fields{dissect.MaskName, dissect.MaskAll} {
		edit := &step.Edit{Mask: fields}
		others := edited(t, edit, framesWithName("public.org")...)
		for i, frame := range edited(t, edit, framesWithName("secret.com")...) {
			if !bytes.Equal(frame, others[i]) {
				t.Errorf("frame %d: %q differs from %q", i, frame, others[i])
			}
		}
		if warning := edit.Unmasked.Warning("--mask"); warning != "" {
			t.Error(warning)
		}
	}
	plain := segment([]byte("nothing here is a name"))
	if got := edited(t, &step.Edit{Mask: dissect.MaskName}, plain)[0]; !bytes.Equal(got, plain) {
		t.Errorf("a packet without a name became %q", got)
	}
}

func TestWhatAMaskMissesIsCountedOrCutOff(t *testing.T) {
	hello := testcap.Hello{Name: "secret.com"}.Record()
	firstSegment, _, _ := bytes.Cut(hello, []byte("ret"))
	unknown := append(make([]byte, 12), "\x88\xb5secret"...)
	frames := [][]byte{unknown, segment(firstSegment), unknown, segment(hello)}
	edit := &step.Edit{Mask: dissect.MaskAll}
	edited(t, edit, frames...)
	const want = "3 packets (2 with an unknown EtherType or protocol in place of IP on link type 1; 1 with a name that runs on into the next segment)"
	if warning := edit.Unmasked.Warning("--mask"); edit.Unmasked.Packets() != 3 || !strings.Contains(warning, want) {
		t.Errorf("the warning is %q", warning)
	}
	edit = &step.Edit{Mask: dissect.MaskAll, HeadersOnly: true}
	for i, frame := range edited(t, edit, frames...) {
		if len(frame) != []int{14, 54}[i%2] || edit.Unmasked.Packets() != 0 {
			t.Errorf("frame %d is cut to %d bytes, and %d are counted", i, len(frame), edit.Unmasked.Packets())
		}
	}
}

func TestASnapLengthHidesNoTunnelFromAMask(t *testing.T) {
	teredo := testcap.UDP(client, "10.0.0.1:32900", testcap.RawIP(testcap.UDP("[2001:0:4137::1]:1", "[2001:db8::2]:2", make([]byte, 100))))
	if got := edited(t, &step.Edit{Mask: dissect.MaskIP, SnapLength: 96}, teredo)[0]; len(got) != 96 || bytes.Contains(got, []byte("\x20\x01")) {
		t.Errorf("got %x", got)
	}
}
