package job

import "path/filepath"

// RedactOutput returns the path of a file that the job has named, as reports show
// it. Only a directory that the user typed is redacted: the rest has pseudonyms
// for addresses, or names that were asked for.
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
