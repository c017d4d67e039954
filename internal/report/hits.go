package report

import (
	"fmt"

	"github.com/capsplit/capsplit/split/match"
)

// AppendHits appends a CSV file with a row for each hit. Its columns are frozen.
func AppendHits(dst []byte, hits []match.Hit) []byte {
	dst = append(dst, "indicator,sessions,packets,first,last\n"...)
	for _, hit := range hits {
		dst = fmt.Appendf(appendCSV(dst, label, []byte(hit.Indicator)), ",%d,%d,", hit.Sessions, hit.Packets)
		dst = append(appendTime(append(appendTime(dst, hit.First), ','), hit.Last), '\n')
	}
	return dst
}
