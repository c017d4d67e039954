package console

import (
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/capsplit/capsplit/internal/units"
)

const (
	// quietTime keeps the bar from flashing up in a short run.
	quietTime  = 500 * time.Millisecond
	redrawTime = 125 * time.Millisecond
	barWidth   = 24
)

// progress is the bar. It uses no escape codes, so that it works in every Windows console.
type progress struct {
	total   int64
	start   time.Time
	bytes   atomic.Int64
	packets atomic.Uint64
	timer   *time.Timer // nil unless the bar is running
	drawn   int         // columns in use
}

// StartProgress shows a bar if the console is a terminal and the run turns out
// to be long. A negative total means a stream, which gets counts and no bar.
func (c *Console) StartProgress(totalBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if term.IsTerminal(int(c.out.Fd())) {
		c.progress.total, c.progress.start = totalBytes, time.Now()
		c.progress.timer = time.AfterFunc(quietTime, c.redraw)
	}
}

// Advance counts more bytes and packets as read.
func (c *Console) Advance(bytes int64, packets uint64) {
	c.progress.bytes.Add(bytes)
	c.progress.packets.Add(packets)
}

// StopProgress removes the bar.
func (c *Console) StopProgress() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := &c.progress; p.timer != nil {
		p.timer.Stop()
		p.timer = nil
		fmt.Fprint(c.out, p.erase())
	}
}

func (c *Console) redraw() {
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.progress
	if p.timer == nil {
		return
	}
	line := progressLine(p.bytes.Load(), p.total, p.packets.Load(), time.Since(p.start))
	if columns, _, err := term.GetSize(int(c.out.Fd())); err == nil && columns > 0 && len(line) >= columns {
		line = line[:columns-1]
	}
	fmt.Fprintf(c.out, "\r%-*s", p.drawn, line)
	p.drawn = max(p.drawn, len(line))
	p.timer.Reset(redrawTime)
}

// erase returns what clears the bar from the line.
func (p *progress) erase() string {
	if p.drawn == 0 {
		return ""
	}
	blanks := strings.Repeat(" ", p.drawn)
	p.drawn = 0
	return "\r" + blanks + "\r"
}

func progressLine(bytes, total int64, packets uint64, elapsed time.Duration) string {
	rate := float64(bytes) / elapsed.Seconds()
	counts := fmt.Sprintf("%s packets  %s/s", units.FormatCount(packets), units.FormatBytes(uint64(rate)))
	if total <= 0 || bytes <= 0 {
		return fmt.Sprintf("%s  %s", units.FormatBytes(uint64(bytes)), counts)
	}
	share := min(float64(bytes)/float64(total), 1)
	left := time.Duration(float64(elapsed) * (1 - share) / share).Round(time.Second)
	return fmt.Sprintf("[%-*s] %3.0f%%  %s  %s left", barWidth, strings.Repeat("=", int(share*barWidth)), 100*share, counts, left)
}
