package group

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/capsplit/capsplit/internal/testcap"
	"github.com/capsplit/capsplit/split/session"
)

func TestEachNameHasOneSafeFileName(t *testing.T) {
	safe := regexp.MustCompile(`^Name_[a-zA-Z0-9._%~-]*[^.]$`)
	parts := []string{"a", ".", "..", "_", "2", "2.2", "_vlan5", "%2f", "/", `\x00`, ":", "é", "e\u0301", "~", " ", strings.Repeat("x", 60)}
	g, _ := Parse("name", Options{VLAN: true})
	owners := map[string]session.Key{}
	testcap.CheckProperty(t, func(t *rapid.T) {
		for _, some := range rapid.SliceOfN(rapid.SliceOfN(rapid.SampledFrom(parts), 1, 4), 20, 20).Draw(t, "names") {
			name := strings.Join(some, "")
			for _, key := range []session.Key{{}, {Generation: 1}, {VLAN: [2]uint16{5}}} {
				key.Flow = *g.KeyOfLabel(name)
				file := string(g.AppendName(nil, &key))
				if owner, taken := owners[strings.ToLower(file)]; !safe.MatchString(file) || len(file) > g.LongestName() || taken && owner != key {
					t.Fatalf("%q is spelled %s", name, file)
				}
				owners[strings.ToLower(file)] = key
				later, _ := Parse("name", Options{})
				if parsed, ok := later.ParseName(file); !ok || parsed != key {
					t.Fatalf("a later run does not know %s", file)
				}
				if _, ok := later.ParseName(file + ".2"); ok {
					t.Fatalf("the second part of %s is another name's first", file)
				}
			}
		}
	})
	for _, name := range []string{"_ipp._tcp.example.com", "192.0.2.1"} {
		if got := escapeName(name); got != name {
			t.Errorf("%s is spelled %s", name, got)
		}
	}
	for _, other := range []string{"Name_", "Name_Notes", "Name_a b", "Name_%61", "Name_a~1"} {
		if IsName(other) {
			t.Errorf("%s is taken for a bucket", other)
		}
	}
}
