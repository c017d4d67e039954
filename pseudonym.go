package capsplit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/job"
	"github.com/capsplit/capsplit/internal/pseudonym"
)

// checkHandOver refuses what would undo pseudonyms, or leave nothing of a header.
func (o *Options) checkHandOver(j *job.Job) error {
	isName := func(word string) bool {
		word = strings.ToLower(strings.Trim(word, "+ "))
		return word == "name" || word == "names"
	}
	switch t := j.Output.Format.Type; {
	case o.HeadersOnly && (t == files.Payload || t == files.Stream || strings.EqualFold(o.Layer, "payload")):
		return errors.New("--headers-only leaves no payload, which is all that this -y or --layer writes")
	case o.Pseudonymize == "":
		return nil
	case j.Output.Secrets == job.NeededSecrets || j.Output.Secrets == job.AllSecrets:
		return errors.New("--secrets cannot be used with --pseudonymize, which drops them")
	case o.HeadersOnly && slices.ContainsFunc(strings.Split(o.Columns, ","), isName):
		return errors.New("the columns of names would give away what --pseudonymize --headers-only hides")
	case j.Writes(o.Pseudonymize):
		return fmt.Errorf("%s holds the key, so it cannot be an output too; choose another name", o.Pseudonymize)
	}
	return nil
}

func (o *Options) readKey(j *job.Job) (err error) {
	if o.Pseudonymize != "" {
		j.Limits.Key, err = pseudonym.ReadKey(o.Pseudonymize)
	}
	return err
}
