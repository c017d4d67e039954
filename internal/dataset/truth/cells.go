package truth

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
	"github.com/capsplit/capsplit/split/filter"
)

// A record has a row's cell for each field.
type record [categoryField]string

func (h *header) recordOf(cells []string) (r record) {
	for f := range r {
		r[f] = cellAt(cells, h.columns[f].number-1)
	}
	return r
}

func cellAt(cells []string, index int) string {
	if index < 0 || index >= len(cells) {
		return ""
	}
	return strings.TrimSpace(cells[index])
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// isFiller reports whether a row is empty, a comment, or the headings again, as in
// files that were joined.
func (h *header) isFiller(r *record, cells []string) bool {
	const dosEndOfFile = "\x1a"
	isEmpty := !slices.ContainsFunc(r[:], func(cell string) bool { return !isAny(cell) && cell != dosEndOfFile })
	// Zeek begins its own lines with a word in lower case. A spreadsheet's errors, such as #N/A, are in upper case.
	isComment := strings.HasPrefix(cells[0], "#") && (h.isZeek && cells[0] != strings.ToUpper(cells[0]) || !slices.ContainsFunc(cells[1:], isFilled))
	return isEmpty || isComment || r[labelField] == h.heading(labelField) && slices.Equal(cells[1:], h.cells[1:])
}

// checkZeekFields refuses a log in which other columns begin.
func (h *header) checkZeekFields(cells []string) error {
	if h.isZeek && strings.HasSuffix(cells[0], zeekMark) && !slices.Equal(h.separate(slices.Clone(cells[1:])), h.cells) {
		return errors.New("a log with other fields begins here; give each log with a --label of its own")
	}
	return nil
}

// checkCells refuses a row whose cells may not be under their headings.
func (h *header) checkCells(cells []string) error {
	hasTooFew := slices.ContainsFunc(h.columns[:categoryField], func(c column) bool { return c.number > len(cells) })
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
func (h *header) hasSwallowedRows(cell string) bool {
	if len(cell) < len(h.cells) {
		return false
	}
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
		power, _ := strconv.Atoi(exponent)
		for len(digits) > power+1 && strings.HasSuffix(digits, "0") {
			digits = digits[:len(digits)-1]
		}
		number, err := strconv.ParseUint(digits, 10, bits)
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

// parseLabel returns a copy of a label, which must be UTF-8.
func parseLabel(cell string) (string, error) {
	if cell == "-" || cell == "(empty)" { // as Zeek writes an empty field
		return "", nil
	}
	// CIC-IDS2017 is ASCII, except for the Windows-1252 dash in its labels of web attacks.
	label := strings.ReplaceAll(cell, " \x96 ", " – ")
	if !utf8.ValidString(label) {
		return "", fmt.Errorf("%q is not in UTF-8; %s, which Excel calls CSV UTF-8", cell, text.SaveAsUTF8)
	}
	return strings.Clone(label), nil
}
