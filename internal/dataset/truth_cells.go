package dataset

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/capsplit/capsplit/pcapio/dissect"
)

// isAny reports whether a cell sets no condition.
func isAny(cell string) bool {
	return cell == "" || cell == "*" || cell == "-" || strings.EqualFold(cell, "any")
}

func parseNetwork(cell string) (network, error) {
	if isAny(cell) {
		return network{}, nil
	}
	var prefix netip.Prefix
	if address, err := netip.ParseAddr(strings.Trim(cell, "[]")); err == nil {
		prefix = netip.PrefixFrom(address, address.BitLen())
	} else if prefix, err = netip.ParsePrefix(cell); err != nil {
		return network{}, fmt.Errorf("%q is not an address or a network; write one like 10.0.0.7 or 10.0.0.0/8, or nothing for any", cell)
	}
	address, version := dissect.Addr(prefix.Addr().As16()), uint8(6)
	if prefix.Addr().Is4() {
		four := prefix.Addr().As4()
		address, version = dissect.Addr{four[0], four[1], four[2], four[3]}, 4
	}
	return networkOf(&address, version, uint8(prefix.Bits())), nil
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
func parseWhole(text string, bits int) (uint64, bool) {
	text = strings.TrimSpace(text)
	if number, err := strconv.ParseUint(text, 10, bits); err == nil {
		return number, true
	}
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		number, err := strconv.ParseUint(digits, 16, bits)
		return number, err == nil
	}
	// An exponent is taken only if no digit was rounded away.
	if mantissa, exponent, ok := strings.Cut(strings.ToUpper(text), "E+"); ok {
		digits := strings.NewReplacer(".", "", ",", "").Replace(mantissa)
		number, err := strconv.ParseUint(digits, 10, bits)
		power, _ := strconv.Atoi(exponent)
		return number, err == nil && len(digits) == power+1 && strings.IndexAny(mantissa, ".,") == 1
	}
	if point := strings.LastIndexAny(text, ".,"); point >= 0 && (text[point+1:] == "0" || text[point+1:] == "00") {
		text = text[:point]
	}
	groups := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(".,'’", r) || unicode.IsSpace(r) })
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

// decodeLabel takes what is not UTF-8 for Windows-1252, in which Excel and CIC-IDS2017 write.
func decodeLabel(cell string) string {
	if utf8.ValidString(cell) {
		return strings.Clone(cell)
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(cell) // every byte has a meaning
	return strings.TrimSpace(decoded)
}
