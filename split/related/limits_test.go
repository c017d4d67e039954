package related_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/related"
)

func TestAControlConnectionOutlastsThousandsOfOthers(t *testing.T) {
	var s testcap.Script
	const client, server = "10.0.0.7:40000", "10.0.0.1:21"
	s.Send("control", client, server, "USER a\r\n")
	for port := range 5000 {
		s.Send("other", fmt.Sprint("10.0.0.8:", 10000+port), server, "USER b\r\n")
	}
	s.Send("control", client, server, "PORT 10,0,0,7,", "19,136\r\n")
	s.Connect("data", "10.0.0.1:20", "10.0.0.7:5000")
	finder := find(t, related.NewFinder(dissect.TunnelDefault), &s, "control", 0)
	if got := labelsIn(t, finder.Related(), &s); !slices.Equal(got, []string{"data", "data"}) {
		t.Errorf("the control connection brings %q", got)
	}
}

func TestAMomentOfALongSessionBringsOnlyTheChildrenNearIt(t *testing.T) {
	var s testcap.Script
	const client, server = "10.0.0.7:40000", "10.0.0.1:21"
	for hour := range 9 {
		s.Send(fmt.Sprint("control", hour), client, server, fmt.Sprintf("PORT 10,0,0,7,19,%d\r\n", 136+hour))
		s.Connect(fmt.Sprint("data", hour), "10.0.0.1:20", fmt.Sprint("10.0.0.7:", 5000+hour))
		s.Wait(61 * time.Minute)
	}
	finder := find(t, related.NewFinder(dissect.TunnelDefault), &s, "control4", 0)
	if got := labelsIn(t, finder.Related(), &s); !slices.Equal(got, []string{"data4", "data4"}) {
		t.Errorf("one command brings %q", got)
	}
	for _, scope := range finder.Scopes() {
		if selection := scope.Selection(); selection.Until.Sub(*selection.Since) > 7*time.Hour || len(selection.Networks) != 2 {
			t.Errorf("a scope has %v from %v to %v", selection.Networks, selection.Since, selection.Until)
		}
	}
}
