//go:build unix

package scenario

import (
	"net/netip"
	"strings"
	"testing"
)

func TestPlans(t *testing.T) {
	paths := Paths{In: "/in/a.pcap", Out: "/out", Keep: "/keep"}
	filtered := Job{Address: netip.MustParseAddr("10.0.0.1"), Port: 80}
	underWine := &wine{root: `Z:\`}
	for _, test := range []struct {
		tool Tool
		job  Job
		want string // empty if it cannot do the job
	}{
		{Tool{arguments: capsplitPlan}, filtered, "-r /in/a.pcap -o /out -ip 10.0.0.1 -port 80"},
		{Tool{arguments: capsplitPlan}, Job{Action: extractAction, Source: fromArchive, Port: 80}, "-r /keep/all.capz -w /out/out.pcap -port 80"},
		{Tool{arguments: capsplitPlan, launch: []string{"c"}}, Job{Source: fromPipe}, `sh -c cat "$0" | "$@" /in/a.pcap c -r - -o /out`},
		{Tool{arguments: capsplitPlan, Absent: "not on PATH"}, Job{}, ""},
		{Tool{arguments: splitCapPlan, translate: underWine.path}, Job{Group: "host"}, `-r Z:\in\a.pcap -o Z:\out -s host`},
		{Tool{arguments: splitCapPlan}, Job{Action: storeAction}, ""},
		{Tool{arguments: rsplitCapPlan}, Job{Options: []string{"--reuse"}}, ""},
		{Tool{arguments: pcapSplitterPlan}, filtered, "-f /in/a.pcap -o /out -m connection -i host 10.0.0.1 and port 80"},
		{Tool{arguments: pcapSplitterPlan}, Job{Payload: true}, ""},
		{Tool{arguments: pkt2flowPlan}, filtered, ""},
		{Tool{arguments: tcpdumpPlan}, Job{}, ""},
		{Tool{arguments: editcapPlan}, Job{Group: "nosplit"}, "-F pcap /in/a.pcap /out/out.pcap"},
	} {
		plan, able := test.tool.Plan(test.job, paths)
		if got := strings.Join(plan.Run, " "); got != test.want || able != (test.want != "") {
			t.Errorf("%+v: got %q, want %q", test.job, got, test.want)
		}
	}
}

func TestOnlyANamedPeerMustExist(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	tools, err := FindTools(t.Context(), Locations{})
	if err != nil {
		t.Fatal(err)
	}
	for _, peer := range tools.Peers {
		if peer.Absent == "" {
			t.Errorf("%s is not absent", peer.Name)
		}
	}
	if _, err := FindTools(t.Context(), Locations{Peers: map[string]string{"pkt2flow": "no/such/file"}}); err == nil {
		t.Error("a wrong path was no error")
	}
}
