package job

import "path/filepath"

// RedactOutput returns the path of an output file as reports show it. Only the
// directory that the user typed is redacted. The rest of the path holds pseudonyms
// in place of addresses, or names that the user asked for.
func (j *Job) RedactOutput(path string) string {
	typed := j.Output.Path
	redacted := j.Limits.Redactor.Redact(typed)
	if redacted == typed || j.Output.isBundled() {
		return path
	}
	below, err := filepath.Rel(typed, path)
	if err != nil {
		return j.Limits.Redactor.Redact(path)
	}
	return filepath.Join(redacted, below)
}
