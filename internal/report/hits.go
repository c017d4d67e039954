package report

import (
	"fmt"

	"github.com/capsplit/capsplit/split/match"
)

// AppendHits appends a CSV file with a row for each hit. Its columns are frozen.
func AppendHits(dst []byte, hits []match.Hit) []byte {
	dst = append(dst, "indicator,sessions,packets,first,last\n"...)
	q := newQuoter()
	for _, hit := range hits {
		dst = q.appendCSV(dst, textCell, hit.Indicator)
		dst = fmt.Appendf(dst, ",%d,%d,%s,%s\n", hit.Sessions, hit.Packets, formatTime(hit.First), formatTime(hit.Last))
	}
	return dst
}
