//go:build unix

package scenario

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
)

func TestAScriptTakesPathsAsTheyAre(t *testing.T) {
	const awkward = `/a b/it's "$HOME" {out}*`
	tools := &Tools{Capsplit: &Tool{Name: capsplitName, Path: "printf"}, Yardsticks: []*Tool{{Name: shellName, Path: "sh"}}}
	plan, err := tools.plan(tools.Capsplit, Job{Script: "{capsplit} %s {in}"}, Paths{In: awkward, Out: "/out"})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := exec.Command(plan.Run[0], plan.Run[1:]...).Output(); err != nil || string(got) != awkward {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAScriptNeedsTheToolsOfItsForm(t *testing.T) {
	tools := &Tools{Capsplit: &Tool{Name: capsplitName}, Yardsticks: []*Tool{{Name: shellName}, {Name: zstdName, Absent: "not on PATH"}}}
	_, err := tools.plan(tools.Capsplit, Job{Script: "{capsplit} {form}", Form: asZstd}, Paths{})
	if !errors.As(err, new(unableError)) || !strings.Contains(err.Error(), zstdName) {
		t.Errorf("got %v", err)
	}
}

func TestNamesAreDistinct(t *testing.T) {
	all := All(1, nil, nil)
	for _, s := range all {
		if selected, _ := Select(all, []string{s.Name}); len(selected) != 1 {
			t.Errorf("%s selects %d scenarios", s.Name, len(selected))
		}
	}
}
