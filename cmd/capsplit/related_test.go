package main_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
)

// playRelated plays all cases, hours apart, so that a store's indexes have much to rule out.
// A label begins with the number of its case.
func playRelated() (s testcap.Script, links []string) {
	for number, c := range testcap.RelatedCases() {
		from := len(s.Labels)
		c.Play(&s)
		for i := from; i < len(s.Labels); i++ {
			s.Labels[i] = fmt.Sprint(number, s.Labels[i])
		}
		for link := range strings.FieldsSeq(c.Links) {
			parent, child, _ := strings.Cut(link, ">")
			links = append(links, fmt.Sprint(number, parent, ">", number, child))
		}
		s.Wait(7 * time.Hour)
	}
	return s, links
}

func TestRelatedSessionsComeByEveryRoute(t *testing.T) {
	t.Parallel()
	s, links := playRelated()
	mirrored := slices.Clone(s.Packets)
	for i := range mirrored {
		mirrored[i].Frame = testcap.InVXLAN("192.0.2.9:50000", mirrored[i].Frame)
	}
	for name, packets := range map[string][]testcap.Packet{"plain": s.Packets, "mirrored": mirrored} {
		in := newInputs(t, testcap.VariedOf(1, packets), 1)
		for _, label := range []string{"0control", "0nat", "4one", "5early", "6out", "9error-two", "10first", "10later"} {
			// Only the first packet is selected, and its time is the only thing that selects it.
			first := slices.Index(s.Labels, label)
			var want []testcap.Packet
			for i, other := range s.Labels {
				if i == first || slices.Contains(links, label+">"+other) || slices.Contains(links, other+">"+label) {
					want = append(want, packets[i])
				}
			}
			since, until := packets[first].Time, packets[first].Time.Add(time.Microsecond)
			q := query{split, []string{"-w", "-", "--related", "--since", since.Format(time.RFC3339Nano), "--until", until.Format(time.RFC3339Nano)}, nil}
			for _, r := range []route{fromFile, fromPipe, fromArchive, fromIndexedPieces, fromStore} {
				got := in.run(q, r, 2)
				if !bytes.HasSuffix(got.parts["standard output"], testcap.Pcap(want)[24:]) || got.difference(in.run(q, r.reference(), 1)) != "" {
					t.Errorf("%s, %s from %s: other packets than the %d that are related: %s", name, label, r, len(want), got.messages)
				}
			}
		}
	}
}

func TestParentsAndFTPDataDoNotDependOnTheSelectionOrTheRoute(t *testing.T) {
	t.Parallel()
	s, _ := playRelated()
	in := newInputs(t, testcap.VariedOf(1, s.Packets), 1)
	const columns = "--columns=client_port,server_port,app"
	for args, want := range map[string]string{
		"-port 40004 -ip 10.0.0.1 " + columns + ",parent":       "40004,5001,ftp-data,0\n",
		"-port 40004 -ip 10.0.0.1 " + columns:                   "40004,5001,ftp-data\n",
		"-port 40005,40006 " + columns:                          "40005,5003,ftp-data\n40006,5004,\n",
		"-port 40005,40006 --app ftp-data " + columns:           "40005,5003,ftp-data\n",
		"-port 40004 --app ssh " + columns:                      "",
		"-port 40005,40006 --where app==ftp-data " + columns:    "40005,5003,ftp-data\n",
		"-port 40005,40006 -s app --columns=bucket,server_port": "App_ftp-data,5003\n",
		"--id 0 --where parent==0 " + columns:                   "",
	} {
		for _, r := range routes {
			got := in.run(query{list, append(strings.Fields(args), "--format=csv"), nil}, r, 2)
			if _, rows, _ := strings.Cut(string(got.parts["standard output"]), "\n"); rows != want {
				t.Errorf("list %s from %s: got %q, want %q: %s", args, r, rows, want, got.messages)
			}
		}
	}
	for _, r := range []route{fromFile, fromArchive, fromIndexedPieces} {
		for _, selection := range [][]string{nil, {"-port", "40005"}} {
			out := in.must(filepath.Join(in.dir, string(fromFile)), nil, "capsplit", slices.Concat([]string{"info"}, in.source(r), selection)...)
			if !bytes.Contains(out, []byte("ftp-data")) {
				t.Errorf("info %s from %s has no ftp-data:\n%s", selection, r, out)
			}
		}
	}
}

func TestFTPDataIsFoundInAMirror(t *testing.T) {
	t.Parallel()
	s, _ := playRelated()
	for i := range s.Packets { // a mirror gives each session its own port
		s.Packets[i].Frame = testcap.InVXLAN(fmt.Sprint("192.0.2.9:", 50000+len(s.Labels[i])), s.Packets[i].Frame)
	}
	in := newInputs(t, testcap.VariedOf(1, s.Packets), 1)
	first := slices.Index(s.Labels, "0nat")
	for _, r := range []route{fromFile, fromArchive, fromIndexedPieces, fromStore} {
		got := in.run(query{split, strings.Fields("-w - -port 40005,40006 --app ftp-data"), nil}, r, 2)
		if !bytes.Equal(got.parts["standard output"][24:], testcap.Pcap(s.Packets[first : first+2])[24:]) {
			t.Errorf("from %s: other packets than those of the transfer: %s", r, got.messages)
		}
	}
}
