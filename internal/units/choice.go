package units

import (
	"fmt"
	"strings"
)

// Choose returns the index of the word that equals text, in any letter case.
func Choose(text string, words ...string) (int, error) {
	for i, word := range words {
		if strings.EqualFold(strings.TrimSpace(text), word) {
			return i, nil
		}
	}
	return 0, fmt.Errorf("%.80q will not do: use one of %s", text, strings.Join(words, ", "))
}
