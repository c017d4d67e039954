package dataset

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/capsplit/capsplit/internal/units"
)

// Shares are those of the training, validation and test rows. They add up to 1, or all are 0.
type Shares [splitCount]float64

const splitCount = 3

func (s Shares) of(split outcome) float64 { return s[split-train] }

// ParseShares reads percentages, as in 80/10/10, or 80/20 for no validation rows. Fractions of 1 will do too.
func ParseShares(text string) (s Shares, err error) {
	parts := strings.Split(strings.ReplaceAll(text, ",", "/"), "/")
	if len(parts) == 2 {
		parts = []string{parts[0], "0", parts[1]}
	}
	var sum float64
	for i := 0; len(parts) == splitCount && i < splitCount; i++ {
		s[i], err = strconv.ParseFloat(strings.Trim(parts[i], " %"), 64)
		if err != nil || s[i] < 0 {
			s[i] = math.NaN()
		}
		sum += s[i]
	}
	addsUp := math.Abs(sum-100) < 1e-6 || math.Abs(sum-1) < 1e-8
	if !addsUp {
		return Shares{}, fmt.Errorf("%q will not do: write the percentages of training, validation and test rows, which add up to 100, such as 80/10/10", text)
	}
	return Shares{s[0] / sum, s[1] / sum, s[2] / sum}, nil
}

// A Unit says how rows are split: by a kind of group that stays in one split, such as
// the rows of one client, or by time.
type Unit uint8

// The units.
const (
	bySession Unit = iota
	byClient
	byServer
	byInput
	ByTime
)

func unitNames() []string { return []string{"session", "client", "server", "file", "time"} }

// ParseUnit reads a unit's name.
func ParseUnit(text string) (Unit, error) {
	chosen, err := units.Choose(text, unitNames()...)
	return Unit(chosen), err
}
