// Package truth reads truth files, and finds the label that their rows give a session.
//
// A row is of one of two sorts. A rule, as people write them, may name networks, ranges
// of ports and a period, and the first that fits a session's first packet wins. A flow,
// as an exporter writes them, describes one connection, and labels the session that it
// coincides with. The headings decide which sort a file has: see layouts.go.
//
// Whatever could be read in two ways is an error that gives the cause and the remedy.
// A Table is for one goroutine, since it records which rows have met a session.
package truth
