package main_test

import (
	"strings"
	"testing"

	"github.com/capsplit/capsplit/internal/testcap"
)

// An index can show that nothing matches, but the user must still learn that some packets could not be tested.
func TestAnUnknownLinkTypeIsWarnedOfThoughNothingMatches(t *testing.T) {
	t.Parallel()
	const userDefinedLink = 147
	in := newInputs(t, testcap.VariedOf(userDefinedLink, testcap.Random(1, 200, 5)), 1)
	for _, line := range []string{"-port 80 --app http", "-ip 10.0.0.1 --name example.com", "-port 80 --where packets>1"} {
		q := query{split, append([]string{"-w", "-"}, strings.Fields(line)...), nil}
		for _, r := range []route{fromFile, fromArchive, fromIndexedPieces, fromStore} {
			if got := in.run(q, r, 2); !strings.Contains(got.messages, "could not look inside") {
				t.Errorf("%s from %s gave no warning: %s", line, r, got.messages)
			}
		}
	}
}
