package report

import (
	"math"
	"net/netip"
	"strconv"

	"github.com/capsplit/capsplit/internal/cic"
	"github.com/capsplit/capsplit/internal/predicate"
	"github.com/capsplit/capsplit/pcapio"
)

// featureColumns returns the set "cic" without its label: CICFlowMeter's columns, in its order.
func featureColumns() []column {
	source := func(r *Row) netip.AddrPort { return r.Features.Source() }
	destination := func(r *Row) netip.AddrPort { return r.Features.Destination() }
	features := cic.Features()
	protocol := featureColumn(features[0])
	protocol.descending = false
	columns := []column{flowIDColumn()}
	columns = append(columns, endColumns("Src", source)...)
	columns = append(columns, endColumns("Dst", destination)...)
	columns = append(columns, protocol, typedColumn("Timestamp", timeType, func(r *Row) pcapio.Time { return r.Features.Start() }, appendTimestamp))
	for _, feature := range features[1:] {
		columns = append(columns, featureColumn(feature))
	}
	for i := range columns {
		columns[i].needs = NeedsFeatures
	}
	return columns
}

// placeholderLabel is the heading of CICFlowMeter's last column, which its users fill in.
const placeholderLabel = "Label"

func placeholderLabelColumn() column {
	return wordColumn(placeholderLabel, textType, func(*Row) string { return "NeedManualLabel" }, func(text string) string { return text }).needing(NeedsFeatures)
}

func flowIDColumn() column {
	return column{
		name: "Flow ID", kind: wordCell,
		append: func(dst []byte, r *Row) []byte { return r.Features.AppendID(dst) },
		values: predicate.ValuesOf(textType, func(r *Row) string { return string(r.Features.AppendID(nil)) }),
	}
}

func endColumns(prefix string, of func(*Row) netip.AddrPort) []column {
	return []column{
		typedColumn(prefix+" IP", addressType, func(r *Row) netip.Addr { return of(r).Addr() }, netip.Addr.AppendTo),
		integerColumn(prefix+" Port", portType, func(r *Row) uint64 { return uint64(of(r).Port()) }),
	}
}

func featureColumn(feature cic.Feature) column {
	kind, of := numberType(parseFeature), feature.Of
	if feature.IsTime {
		kind = numberType(parseMicroseconds)
	}
	return column{
		name: feature.Name, descending: true,
		append: func(dst []byte, r *Row) []byte { return appendFeature(dst, of(r.Features)) },
		values: predicate.ValuesOf(kind, func(r *Row) float64 { return of(r.Features) }),
	}
}

// appendFeature writes every digit. Most features are whole numbers, which are much faster to format as such.
func appendFeature(dst []byte, value float64) []byte {
	switch whole := int32(value); {
	case float64(whole) != value:
		return strconv.AppendFloat(dst, value, 'f', -1, 64)
	case whole >= 0 && whole <= 9:
		return append(dst, '0'+byte(whole))
	default:
		return strconv.AppendInt(dst, int64(whole), 10)
	}
}

// appendTimestamp writes UTC as CICFlowMeter does: with six decimals, or with three or none if the others are 0.
func appendTimestamp(t pcapio.Time, dst []byte) []byte {
	t.Nanos -= t.Nanos % 1000
	dst = appendTime(dst, t)
	dst[len(dst)-len("T15:04:05.000000Z")] = ' '
	switch {
	case t.Nanos == 0:
		return dst[:len(dst)-len(".000000Z")]
	case t.Nanos%1e6 == 0:
		return dst[:len(dst)-len("000Z")]
	}
	return dst[:len(dst)-len("Z")]
}

// parseFeature takes any number, or a size such as 1M.
func parseFeature(text string) (float64, error) { return parseNumberOr(text, sizeType.Parse) }

// parseMicroseconds takes their number, or a duration with its unit.
func parseMicroseconds(text string) (float64, error) {
	return parseNumberOr(text, func(text string) (float64, error) {
		seconds, err := parseSeconds(text)
		return math.Round(seconds*1e9) / 1e3, err
	})
}

func parseNumberOr(text string, withUnit func(string) (float64, error)) (float64, error) {
	if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(number) && !math.IsInf(number, 0) {
		return number, nil
	}
	return withUnit(text)
}
