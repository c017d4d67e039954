package dissect

import "testing"

func TestKeywordsAreInTheOrderOfTheirNumbers(t *testing.T) {
	for keyword, want := range map[string]uint8{"hopopt": 0, "sctp": SCTP, "ethernet": 143} {
		if got, known := ProtocolOfKeyword(keyword); !known || got != want {
			t.Errorf("%s is protocol %d, want %d", keyword, got, want)
		}
	}
}
