package edit_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split"
	"github.com/capsplit/capsplit/split/edit"
	"github.com/capsplit/capsplit/split/session"
	"github.com/capsplit/capsplit/split/splittest"
)

func edited(t *testing.T, edit *edit.Edit, frames ...[]byte) (result [][]byte) {
	t.Helper()
	job := splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Group: "nosplit", Steps: []split.Step{edit}}
	job.Run(t, splittest.Watch(func(batch *session.Batch) {
		for _, entry := range batch.Entries {
			result = append(result, slices.Clone(batch.Packets[entry.Index].Frame()))
		}
	}))
	if len(result) != len(frames) {
		t.Fatalf("%d of %d frames came through", len(result), len(frames))
	}
	return result
}

func segment(sequence uint32, payload []byte) []byte {
	return testcap.TCP(client, server, testcap.Segment{Seq: sequence, Flags: "PA", Payload: payload})
}

func framesWithName(name string) [][]byte {
	const resolver = "10.0.0.1:53"
	long, query := testcap.Hello{Name: name, Padding: 1500}.Record(), testcap.UDP(client, resolver, testcap.DNSQuery(name))
	initial := testcap.QUICInitial{Version: 1, Connection: []byte("original"), Frames: testcap.CryptoFrame(0, testcap.Hello{Name: name}.Message())}
	return append([][]byte{
		segment(0, long[:1400]), segment(1400, long[1400:]), segment(1<<30, testcap.HTTPRequest(name)), query,
		testcap.UDP(client, server, testcap.Hello{Name: name, DTLS: true}.DTLSRecords(999)[0]),
		testcap.UDP(client, server, initial.Packet()),
		testcap.InVXLAN("192.0.2.1:5000", query),
		testcap.ICMP("10.0.0.1", "10.0.0.2", 3, 3, testcap.RawIP(query)),
	}, testcap.Fragment(testcap.UDP(client, resolver, testcap.DNSQuery(name, name, name)), 1, 32)...)
}

func TestNamesAreMaskedWithoutATrace(t *testing.T) {
	for _, fields := range []dissect.Fields{dissect.MaskName, dissect.MaskAll} {
		change := &edit.Edit{Mask: fields}
		others := edited(t, change, framesWithName("public.org")...)
		for i, frame := range edited(t, change, framesWithName("secret.com")...) {
			if !bytes.Equal(frame, others[i]) {
				t.Errorf("frame %d: %q differs from %q", i, frame, others[i])
			}
		}
		if change.Unmasked.Packets() != 0 {
			t.Error(change.Unmasked.String())
		}
	}
	plain := segment(0, []byte("nothing here is a name"))
	if got := edited(t, &edit.Edit{Mask: dissect.MaskName}, plain)[0]; !bytes.Equal(got, plain) {
		t.Errorf("a packet without a name became %q", got)
	}
}

func TestALimitDoesNotChangeHowAPacketIsMasked(t *testing.T) {
	first, second, _ := bytes.Cut(testcap.Hello{Name: "secret.com"}.Record(), []byte("e"))
	frames := [][]byte{segment(0, append(first, 'e')), segment(uint32(len(first)+1), second)}
	want := edited(t, &edit.Edit{Mask: dissect.MaskName}, frames...)[1]
	dropFirst := split.StepFunc(func(w *session.Batch) {
		w.Entries = slices.DeleteFunc(w.Entries, func(entry session.Entry) bool { return w.Number(int(entry.Index)) == 0 })
	})
	job := splittest.Job{Capture: testcap.Pcap(testcap.Packets(frames...)), Steps: []split.Step{dropFirst, &edit.Edit{Mask: dissect.MaskName}}}
	var got []byte
	job.Run(t, splittest.Watch(func(batch *session.Batch) {
		for _, entry := range batch.Entries {
			got = append(got, batch.Packets[entry.Index].Frame()...)
		}
	}))
	if !bytes.Equal(got, want) || bytes.Contains(got, []byte("cret")) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestWhatAMaskCannotParseIsZeroedOrCutOff(t *testing.T) {
	unknown := append(make([]byte, 12), "\x88\xb5secret"...)
	frames := [][]byte{unknown, segment(0, []byte("secret data")), unknown}
	change := &edit.Edit{Mask: dissect.MaskAll}
	if got := edited(t, change, frames...)[0]; len(got) != len(unknown) || bytes.Contains(got, []byte("s")) {
		t.Errorf("an unknown frame became %q", got)
	}
	if got := change.Unmasked.String(); got != "2 packets (2 with an unknown EtherType or protocol in place of IP on link type 1)" {
		t.Errorf("the count is %q", got)
	}
	change = &edit.Edit{Mask: dissect.MaskAll, HeadersOnly: true}
	for i, frame := range edited(t, change, frames...) {
		if len(frame) != []int{14, 54}[i%2] || change.Unmasked.Packets() != 0 {
			t.Errorf("frame %d is cut to %d bytes, and %d are counted", i, len(frame), change.Unmasked.Packets())
		}
	}
}

func TestASnapLengthHidesNoTunnelFromAMask(t *testing.T) {
	teredo := testcap.UDP(client, "10.0.0.1:32900", testcap.RawIP(testcap.UDP("[2001:0:4137::1]:1", "[2001:db8::2]:2", make([]byte, 100))))
	if got := edited(t, &edit.Edit{Mask: dissect.MaskIP, SnapLength: 96}, teredo)[0]; len(got) != 96 || bytes.Contains(got, []byte("\x20\x01")) {
		t.Errorf("got %x", got)
	}
}
