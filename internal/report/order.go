package report

import (
	"cmp"
	"fmt"
	"iter"
	"sort"
	"strings"

	"github.com/capsplit/capsplit/internal/index"
)

// Sessions yields sessions, or at last an error. It can be run many times.
type Sessions = iter.Seq2[index.Session, error]

// rowsPerPass bounds the memory of sorting, which holds twice as many rows.
const rowsPerPass = 1 << 18

// A sortKey compares sessions in rising order.
type sortKey struct {
	name    string
	compare func(a, b *index.Session) int
	// amount is set if the largest come first unless the user says otherwise.
	amount bool
}

func sortKeys() []sortKey {
	type session = *index.Session
	amount := func(name string, of func(session) uint64) sortKey {
		return sortKey{name, func(a, b session) int { return cmp.Compare(of(a), of(b)) }, true}
	}
	return []sortKey{
		{name: "id", compare: func(a, b session) int { return cmp.Compare(a.ID, b.ID) }},
		{name: "proto", compare: func(a, b session) int { return cmp.Compare(protocolName(&a.Flow), protocolName(&b.Flow)) }},
		{name: "client", compare: func(a, b session) int { return a.Flow.SrcAddr().Compare(b.Flow.SrcAddr()) }},
		{name: "client_port", compare: func(a, b session) int { return cmp.Compare(a.Flow.SrcPort, b.Flow.SrcPort) }},
		{name: "server", compare: func(a, b session) int { return a.Flow.DstAddr().Compare(b.Flow.DstAddr()) }},
		{name: "server_port", compare: func(a, b session) int { return cmp.Compare(a.Flow.DstPort, b.Flow.DstPort) }},
		{name: "first", compare: func(a, b session) int { return a.First.Compare(b.First) }},
		{name: "last", compare: func(a, b session) int { return a.Last.Compare(b.Last) }},
		amount("duration", func(s session) uint64 { return uint64(s.Last.Sub(s.First)) }),
		amount("packets", func(s session) uint64 { return s.Total().Packets }),
		amount("bytes", func(s session) uint64 { return s.Total().Bytes }),
		amount("client_packets", func(s session) uint64 { return s.ToServer.Packets }),
		amount("client_bytes", func(s session) uint64 { return s.ToServer.Bytes }),
		amount("server_packets", func(s session) uint64 { return s.ToClient.Packets }),
		amount("server_bytes", func(s session) uint64 { return s.ToClient.Bytes }),
	}
}

// An Order sorts sessions, and breaks ties by id. The zero Order leaves them as
// they come. It is a pflag.Value.
type Order struct {
	key     sortKey
	falling bool
}

// ByID returns the sessions in order of id.
func ByID(sessions Sessions) Sessions {
	return (&Order{key: sortKeys()[0]}).sorted(rowsPerPass, sessions)
}

// String returns the name of the key.
func (o *Order) String() string { return o.key.name }

// Type names the value in a command's help.
func (*Order) Type() string { return "KEY" }

// Set reads a key such as "bytes", which ":asc" or ":desc" may follow. Without
// either, amounts fall and all else rises.
func (o *Order) Set(text string) error {
	name, direction, _ := strings.Cut(strings.ToLower(text), ":")
	if direction != "" && direction != "asc" && direction != "desc" {
		return fmt.Errorf("there is no direction %q; use asc or desc", direction)
	}
	var names []string
	for _, key := range sortKeys() {
		if key.name == strings.ReplaceAll(name, "-", "_") {
			*o = Order{key, direction == "desc" || direction == "" && key.amount}
			return nil
		}
		names = append(names, key.name)
	}
	return fmt.Errorf("cannot sort by %q; use one of %s", name, strings.Join(names, ", "))
}

func (o *Order) compare(a, b *index.Session) int {
	order := o.key.compare(a, b)
	if o.falling {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.ID, b.ID))
}

// First returns the first sessions in this order, up to limit. To keep memory
// bounded, it runs through all of them again for each quarter of a million.
func (o *Order) First(limit uint64, sessions Sessions) Sessions {
	if o.key.compare != nil {
		sessions = o.sorted(int(min(limit, rowsPerPass)), sessions)
	}
	return func(yield func(index.Session, error) bool) {
		left := limit
		if left == 0 {
			return
		}
		for session, err := range sessions {
			if left--; !yield(session, err) || left == 0 {
				return
			}
		}
	}
}

func (o *Order) sorted(perPass int, sessions Sessions) Sessions {
	return func(yield func(index.Session, error) bool) {
		best := leaders[index.Session]{count: perPass, compare: o.compare}
		var candidate, latest index.Session
		for pass := 0; ; pass++ {
			for session, err := range sessions {
				if err != nil {
					yield(session, err)
					return
				}
				if candidate = session; pass == 0 || o.compare(&candidate, &latest) > 0 {
					best.offer(&candidate)
				}
			}
			found := best.take()
			for _, latest = range found {
				if !yield(latest, nil) {
					return
				}
			}
			if len(found) < perPass {
				return
			}
		}
	}
}

// leaders keeps the least count of the values that it is offered.
type leaders[T any] struct {
	count   int
	compare func(a, b *T) int
	values  []T
	// full says that values[count-1] is a value to beat.
	full bool
}

func (l *leaders[T]) offer(value *T) {
	if l.full && l.compare(value, &l.values[l.count-1]) >= 0 {
		return
	}
	if l.values == nil { // growing by steps would leave several times as much garbage
		l.values = make([]T, 0, 2*l.count)
	}
	if l.values = append(l.values, *value); len(l.values) == 2*l.count {
		l.trim()
		l.full = true
	}
}

// take returns the leaders in order, valid until the next offer, and starts over.
func (l *leaders[T]) take() []T {
	l.trim()
	values := l.values
	l.values, l.full = l.values[:0], false
	return values
}

func (l *leaders[T]) trim() {
	sort.Sort(l)
	l.values = l.values[:min(len(l.values), l.count)]
}

// Sorting through sort.Interface compares the large values where they lie.

func (l *leaders[T]) Len() int           { return len(l.values) }
func (l *leaders[T]) Less(i, j int) bool { return l.compare(&l.values[i], &l.values[j]) < 0 }
func (l *leaders[T]) Swap(i, j int)      { l.values[i], l.values[j] = l.values[j], l.values[i] }
