package capsplit

import (
	"slices"
	"strings"
)

// selectedTexts returns the names and contents that the options select by.
func (o *Options) selectedTexts() []string {
	texts := slices.Clone(o.Contains)
	for _, name := range words(o.Names) {
		texts = append(texts, strings.Trim(name, "*. "))
	}
	return texts
}

// redactAll returns messages as a summary shows them.
func (r *run) redactAll(messages []string) []string {
	redacted := make([]string, len(messages))
	for i, message := range messages {
		redacted[i] = r.job.Limits.Redactor.Redact(message)
	}
	return redacted
}

// redactCommand returns a command line as a receipt shows it. The value of an
// option that selects by addresses or content is hidden whole, since it can spell them in any way.
func (r *run) redactCommand(command []string) []string {
	o, redactor := r.options, r.job.Limits.Redactor
	if redactor == nil {
		return command
	}
	values := slices.Concat(o.Addresses, o.Filters, o.CommunityIDs, o.Names, o.Contains, o.Regexes, o.Where)
	slices.SortFunc(values, func(a, b string) int { return len(b) - len(a) }) // one may end in another
	redacted := r.redactAll(command)
	for i, word := range command {
		for _, value := range values {
			flag, found := strings.CutSuffix(word, value)
			if found && (flag == "" || strings.HasPrefix(flag, "-") && (strings.HasSuffix(flag, "=") || strings.HasSuffix(flag, "f"))) {
				redacted[i] = redactor.Redact(flag) + redactor.Tag(value)
				break
			}
		}
	}
	return redacted
}

// redactOutput returns the path of an output as a receipt shows it.
func (r *run) redactOutput(path string) string {
	j, o := r.job, r.options
	if slices.Contains([]string{o.Summary, o.Hits}, path) || path == j.Numbered(o.Manifest) || path == j.Numbered(j.Output.Path) {
		return j.Limits.Redactor.Redact(path)
	}
	return j.RedactOutput(path)
}
