// Package notice carries warnings and notes from any depth of a run to whoever
// started it. They travel with the context, as a logger would, so that a reader
// or a writer can tell the user something without failing.
package notice

import (
	"context"
	"log/slog"
	"sync"
)

// LevelNote is the level at which a note is logged. It lies above slog.LevelInfo,
// which tells of results, since a user who asks for quiet still gets notes.
const LevelNote = slog.LevelInfo + 2

// A Listener receives notices, from any goroutine. A message names its file and,
// where there is one, the remedy.
type Listener interface {
	// Warning says that the result may not be what the user asked for.
	Warning(message string)
	// Note says something that is no fault.
	Note(message string)
}

type listenerKey struct{}

// With returns a context whose notices go to a listener. A nil listener drops
// them, as suits the first of two passes over an input.
func With(ctx context.Context, listener Listener) context.Context {
	return context.WithValue(ctx, listenerKey{}, listener)
}

// Warn gives the context's listener a warning.
func Warn(ctx context.Context, message string) {
	if listener, ok := ctx.Value(listenerKey{}).(Listener); ok {
		listener.Warning(message)
	}
}

// Note gives the context's listener a note.
func Note(ctx context.Context, message string) {
	if listener, ok := ctx.Value(listenerKey{}).(Listener); ok {
		listener.Note(message)
	}
}

// Once returns a context that drops repeats of a notice, as suits several passes over one input.
func Once(ctx context.Context) context.Context { return With(ctx, &once{parent: ctx}) }

type once struct {
	parent context.Context
	told   sync.Map
}

func (o *once) Warning(message string) {
	if _, repeated := o.told.LoadOrStore(message, nil); !repeated {
		Warn(o.parent, message)
	}
}

func (o *once) Note(message string) {
	if _, repeated := o.told.LoadOrStore(message, nil); !repeated {
		Note(o.parent, message)
	}
}
