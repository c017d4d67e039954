package notice

import "log/slog"

// LevelNote is the level at which a note is logged. It lies above slog.LevelInfo,
// which tells of results, since a user who asks for quiet still gets notes.
const LevelNote = slog.LevelInfo + 2
