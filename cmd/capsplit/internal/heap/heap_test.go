package heap

import "testing"

func TestHeadroomFollowsWhatIsScanned(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		live, scanned uint64
		want          int
	}{
		{0, 0, 601},
		{4 * mib, mib, 601},
		{12 * mib, mib, 201},
		{240 * mib, mib, 11},
		{100_000 * mib, mib, 1},
		{1000 * mib, 500 * mib, 51},
		{1000 * mib, 1000 * mib, 101},
	} {
		if got := growthPercent(c.live, c.scanned); got != c.want {
			t.Errorf("%d MiB live and %d scanned: GOGC=%d, want %d", c.live/mib, c.scanned/mib, got, c.want)
		}
	}
}
