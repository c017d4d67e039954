package capsplit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/dataset"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/files"
)

// cutsPayloads reports whether only headers are written.
func (o *Options) cutsPayloads() bool {
	return o.HeadersOnly || o.Pseudonymize != "" && !o.KeepPayloads
}

// checkHandOver refuses what would undo pseudonyms, or leave nothing of a header.
func (o *Options) checkHandOver(j *job.Job) error {
	switch payloads := o.payloadOption(j); {
	case o.KeepPayloads && o.Pseudonymize == "":
		return errors.New("--keep-payloads needs --pseudonymize; without that, payloads are kept anyway")
	case o.KeepPayloads && o.HeadersOnly:
		return errors.New("--keep-payloads cannot be used with --headers-only, which cuts them off")
	case o.HeadersOnly && payloads != "":
		return fmt.Errorf("--headers-only leaves no payload, which is all that %s writes", payloads)
	case o.Pseudonymize == "":
		return nil
	case j.Output.Secrets == job.NeededSecrets || j.Output.Secrets == job.AllSecrets:
		return errors.New("--secrets cannot be used with --pseudonymize, which drops them")
	case j.Writes(o.Pseudonymize):
		return fmt.Errorf("%s holds the key, so it cannot be an output too; choose another name", o.Pseudonymize)
	case o.KeepPayloads:
		return nil
	case payloads != "":
		return fmt.Errorf("%s writes payloads, which --pseudonymize cuts off because they hold real addresses and names; add --keep-payloads to write them", payloads)
	}
	if names := o.nameOption(j); names != "" {
		return fmt.Errorf("%s shows real names, which --pseudonymize hides; add --keep-payloads to show them", names)
	}
	return nil
}

// payloadOption returns the option that asks for nothing but payloads, or "".
func (o *Options) payloadOption(j *job.Job) string {
	switch t := j.Output.Format.Type; {
	case t == files.Payload || t == files.Stream:
		return "-y " + o.Type
	case j.Output.Layer == dataset.Payload:
		return "--layer payload"
	}
	return ""
}

// nameOption returns the option that puts the names of sessions into an output, or "".
func (o *Options) nameOption(j *job.Job) string {
	if j.Buckets.Group == "name" {
		return "-s name"
	}
	for column := range strings.SplitSeq(strings.ToLower(o.Columns), ",") {
		if name := strings.TrimLeft(strings.TrimSpace(column), "+ \t"); name == "name" || name == "names" {
			return "the column " + name
		}
	}
	return ""
}

func (o *Options) readKey(j *job.Job) (err error) {
	if o.Pseudonymize == "" {
		return nil
	}
	j.Limits.Key, err = dissect.ReadPseudonymKey(o.Pseudonymize)
	if err != nil {
		return err
	}
	selectedBy := slices.Clone(o.Contains)
	for _, name := range words(o.Names) {
		selectedBy = append(selectedBy, strings.Trim(name, "*. "))
	}
	j.Limits.Redactor = j.Limits.Key.NewRedactor(selectedBy)
	return nil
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
	values := slices.Concat(o.Addresses, o.Filters, o.CommunityIDs, o.Names, o.Contains, o.Regexes)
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
