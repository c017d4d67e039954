package match

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/split/filter"
)

// hostsEntry returns the names of a line of a hosts file, or nil for another line. The
// address is no indicator: it is where a block list sends those names.
func (r *listReader) hostsEntry(line string) (names []string, _ error) {
	if !strings.ContainsAny(line, " \t") {
		return nil, nil
	}
	if comment := strings.IndexAny(line, "#;"); comment >= 0 {
		line = line[:comment]
	}
	words := strings.Fields(strings.ReplaceAll(line, `"`, " "))
	if len(words) < 2 {
		return nil, nil
	}
	address, isAddress := filter.ParseAddress(words[0])
	first := refang(words[1])
	switch {
	case !isAddress || !isDomain(first+".") && !isDomain(first) && first != words[0]:
		return nil, nil
	case isSink(address):
		r.isHostsFile = true
	case r.isHostsFile:
	case !isDomain(first) || r.table != nil && r.table.separator == '\t':
		return nil, nil
	case strings.Contains(line, "\t"):
		return nil, errors.New(`the line may be an entry of a hosts file, or an address with a remark; ` +
			`begin the file with "127.0.0.1 localhost" to match its names, or with a heading such as "ip<tab>remark" to match its addresses`)
	}
	return words[1:], nil
}

// isSink reports whether an address leads to no other host.
func isSink(address netip.Addr) bool {
	return address.IsUnspecified() || address.IsLoopback() || address == netip.AddrFrom4([4]byte{255, 255, 255, 255})
}

// addHosts adds the names of an entry, except for those that every hosts file begins with.
func (r *listReader) addHosts(names []string) error {
	preamble := []string{"localhost", "localhost.localdomain", "local", "broadcasthost", "localhost4", "localhost6",
		"localhost4.localdomain4", "localhost6.localdomain6"}
	for _, name := range names {
		lower := strings.ToLower(name)
		if slices.Contains(preamble, lower) || strings.HasPrefix(lower, "ip6-") && !strings.Contains(name, ".") {
			continue
		}
		if _, isAddress := filter.ParseAddress(name); isAddress {
			continue // no resolver looks one up
		}
		if !strings.Contains(refang(name), ".") && isDomain(name+".") {
			name += "."
		}
		if err := r.addIndicator(name); err != nil {
			return err
		}
	}
	return nil
}
