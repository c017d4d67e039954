package console

import (
	"context"
	"log/slog"
	"slices"
)

// Logger returns a logger that shows the messages of just these levels.
func (c *Console) Logger(levels ...slog.Level) *slog.Logger { return slog.New(handler{c, levels}) }

// A handler shows log records as notes. It ignores attributes,
// since capsplit's messages are whole sentences.
type handler struct {
	console *Console
	levels  []slog.Level
}

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return slices.Contains(h.levels, level)
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	if record.Level == slog.LevelWarn {
		record.Message = "warning: " + record.Message
	}
	h.console.Note(record.Message)
	return nil
}

func (h handler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h handler) WithGroup(string) slog.Handler      { return h }
