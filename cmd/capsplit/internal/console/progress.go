package console

import (
	"fmt"
	"strings"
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

// progress is the state of the progress bar. It uses no escape codes, so that it works in every Windows console.
type progress struct {
	total   int64
	start   time.Time
	bytes   int64
	packets uint64
	timer   *time.Timer // nil unless the bar is running
	drawn   int         // columns in use
}

// Progress shows a bar if the console is a terminal and reading turns out to
// take long. A negative total means a stream, which gets counts and no bar.
func (c *Console) Progress(bytes, totalBytes int64, packets uint64) {
	if totalBytes >= 0 && bytes >= totalBytes {
		c.StopProgress()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p := &c.progress
	p.bytes, p.total, p.packets = bytes, totalBytes, packets
	isStart := p.timer == nil && bytes == 0 && packets == 0
	if isStart && term.IsTerminal(int(c.out.Fd())) {
		p.start = time.Now()
		p.timer = time.AfterFunc(quietTime, c.redraw)
	}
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
	line := progressLine(p.bytes, p.total, p.packets, time.Since(p.start))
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
