package capsplit

import (
	"reflect"
	"slices"
	"strings"

	"github.com/capsplit/capsplit/internal/job"
)

// An operation is what a method of Input does, as far as options are concerned.
type operation struct {
	// name is the flag or the command.
	name string
	// takes lists the kinds of Options' fields that apply, and single fields by
	// name. A field without a kind always applies.
	takes string
	// kind is where the packets go, if anywhere.
	kind job.Kind
}

// packetKinds are the kinds of option that decide which packets there are.
const packetKinds = "input tunnel select group session trim edit "

// check refuses the options that are set and do not apply, or that no value of
// their type could mean.
func (op operation) check(o *Options) error {
	takes, values := strings.Fields(op.takes), reflect.ValueOf(o).Elem()
	for i := range values.NumField() {
		value := values.Field(i)
		if value.IsZero() {
			continue
		}
		field := values.Type().Field(i)
		flag, kind := field.Tag.Get("flag"), field.Tag.Get("kind")
		value = reflect.Indirect(value)
		switch {
		case kind != "" && !slices.Contains(takes, kind) && !slices.Contains(takes, field.Name):
			return usagef("%s cannot be used with %s%s", flag, op.name, op.whyNot(field.Name, kind))
		case value.CanInt() && value.Int() < 0 && field.Name != "Shift":
			return usagef("%s must not be negative", flag)
		case kind == "select" && value.Kind() == reflect.Slice && value.Len() == 0:
			return usagef("%s: the list is empty; leave it nil to select everything", flag)
		}
	}
	return nil
}

// whyNot explains the refusals that a user of the command line can meet.
func (op operation) whyNot(field, kind string) string {
	switch {
	case kind == "archive":
		return ": it needs --archive"
	case op.kind == job.ToArchive && field == "Append":
		return ": an archive is written once; store the two together with --merge"
	case op.kind == job.ToBundle && field == "Append":
		return ": a bundle is written once"
	case op.kind == job.ToArchive && kind == "format":
		return ": an archive keeps packets as they are, so give it when extracting"
	case kind == "naming" || kind == "earlier":
		return ": it is about the files in an output directory"
	}
	return ""
}
