package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/capsplit/capsplit/internal/text"
	"github.com/capsplit/capsplit/internal/units"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/filter"
)

// A truthRow has a row's cell for each field.
type truthRow [fieldCount]string

func (h *truthHeader) rowOf(cells []string) (row truthRow) {
	for f, column := range h.columns[:categoryField] {
		if column > 0 && column <= len(cells) {
			row[f] = strings.TrimSpace(cells[column-1])
		}
	}
	return row
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// isFiller reports whether a row is empty, a comment, or the headings again, as in
// files that were joined.
func (h *truthHeader) isFiller(row *truthRow, cells []string) bool {
	isEmpty := !slices.ContainsFunc(row[:], func(cell string) bool { return !isAny(cell) })
	isComment := strings.HasPrefix(cells[0], "#") && !slices.ContainsFunc(cells[1:], isFilled)
	isHeader := row[labelField] == h.heading(labelField) && slices.Equal(cells[1:], h.cells[1:])
	return isEmpty || isComment || isHeader
}

// checkCells refuses a row whose cells may not be under their headings.
func (h *truthHeader) checkCells(cells []string) error {
	hasTooFew := len(cells) < slices.Max(h.columns[:categoryField])
	hasTooMany := slices.ContainsFunc(cells[min(len(cells), len(h.cells)):], isFilled)
	if hasTooFew || hasTooMany {
		return fmt.Errorf("the row has %s under %s; give each heading a cell, and put quotes around any that holds %q",
			units.Counted(uint64(len(cells)), "cell"), units.Counted(uint64(len(h.cells)), "heading"), h.separator)
	}
	if slices.ContainsFunc(cells, h.hasSwallowedRows) {
		return errors.New("a quote is not closed, so a cell takes in the rows below it; close it or remove it")
	}
	return nil
}

// hasSwallowedRows reports whether a cell of several lines has a whole row's separators.
func (h *truthHeader) hasSwallowedRows(cell string) bool {
	_, below, several := strings.Cut(cell, "\n")
	return several && strings.Count(below, string(h.separator)) >= len(h.cells)-1
}

// isAny reports whether a cell sets no condition.
func isAny(cell string) bool {
	return cell == "" || cell == "*" || cell == "-" || strings.EqualFold(cell, "any")
}

func parseNetwork(cell string) (network, error) {
	if isAny(cell) {
		return network{}, nil
	}
	prefix, ok := filter.ParseNetwork(cell)
	if !ok {
		return network{}, fmt.Errorf("%q is not an address or a network; write one like 10.0.0.7 or 10.0.0.0/8, or nothing for any", cell)
	}
	n := network{version: 6, bits: uint8(prefix.Bits())}
	if prefix.Addr().Is4() {
		n.version = 4
	}
	copy(n.address[:], prefix.Addr().AsSlice())
	return n, nil
}

func parsePorts(cell string) (portRange, error) {
	if isAny(cell) {
		return anyPort, nil
	}
	lowText, highText, isRange := strings.Cut(cell, "-")
	if !isRange {
		highText = lowText
	}
	low, lowOK := parseWhole(lowText, 16)
	high, highOK := parseWhole(highText, 16)
	if !lowOK || !highOK || low > high {
		return anyPort, fmt.Errorf("%q is not a port; write one like 443 or 8000-8100, or nothing for any", cell)
	}
	return portRange{uint16(low), uint16(high)}, nil
}

// parseWhole reads a whole number as tables spell it: 443, 0x01bb, 443.0, 4.43E+02 or 49,152.
func parseWhole(word string, bits int) (uint64, bool) {
	word = strings.TrimSpace(word)
	if number, err := strconv.ParseUint(word, 10, bits); err == nil {
		return number, true
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(word), "0x"); ok {
		number, err := strconv.ParseUint(digits, 16, bits)
		return number, err == nil
	}
	// An exponent is taken only if no digit was rounded away.
	if mantissa, exponent, ok := strings.Cut(strings.ToUpper(word), "E+"); ok {
		digits := strings.NewReplacer(".", "", ",", "").Replace(mantissa)
		number, err := strconv.ParseUint(digits, 10, bits)
		power, _ := strconv.Atoi(exponent)
		return number, err == nil && len(digits) == power+1 && strings.IndexAny(mantissa, ".,") == 1
	}
	point := strings.LastIndexAny(word, ".,")
	if point >= 0 && (word[point+1:] == "0" || word[point+1:] == "00") {
		word = word[:point]
	}
	// What is left may have its digits grouped in threes.
	groups := strings.FieldsFunc(word, func(r rune) bool { return strings.ContainsRune(".,'’", r) || unicode.IsSpace(r) })
	for i, group := range groups {
		if i > 0 && len(group) != 3 {
			return 0, false
		}
	}
	number, err := strconv.ParseUint(strings.Join(groups, ""), 10, bits)
	return number, err == nil
}

// These mark a row that no TCP or UDP session can fit. An unknown word is no
// error, since published tables name over a hundred protocols.
var (
	errOtherProtocol   = errors.New("neither TCP nor UDP")
	errUnknownProtocol = errors.New("not a known protocol")
)

func parseProtocol(cell string) (uint8, error) {
	number, known := dissect.ProtocolNumber(cell)
	if whole, ok := parseWhole(cell, 8); ok {
		number, known = uint8(whole), true
	}
	switch {
	case number == dissect.TCP || number == dissect.UDP || isAny(cell):
		return number, nil
	case known:
		return 0, errOtherProtocol
	}
	if lower := strings.ToLower(cell); strings.Contains(lower, "tcp") || strings.Contains(lower, "udp") {
		return 0, fmt.Errorf("%q is not a protocol; write tcp, udp, or nothing for both", cell)
	}
	return 0, errUnknownProtocol
}

// parseLabel returns a copy of a label, which must be UTF-8.
func parseLabel(cell string) (string, error) {
	// CIC-IDS2017 is ASCII, except for the Windows-1252 dash in its labels of web attacks.
	label := strings.ReplaceAll(cell, " \x96 ", " – ")
	if !utf8.ValidString(label) {
		return "", fmt.Errorf("%q is not in UTF-8; %s, which Excel calls CSV UTF-8", cell, text.SaveAsUTF8)
	}
	return strings.Clone(label), nil
}
