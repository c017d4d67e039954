package capsplit

import (
	"reflect"
	"testing"
	"time"

	"github.com/capsplit/capsplit/internal/job"
)

// A field without a row would be ignored in silence.
func TestEveryOptionHasOneRowInTheTable(t *testing.T) {
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Options]()) {
		var o Options
		switch value := reflect.ValueOf(&o).Elem().FieldByIndex(field.Index); {
		case !field.IsExported() || field.Name == "Stdout" || field.Name == "Logger" || field.Name == "Progress":
			continue
		case value.CanInt():
			value.SetInt(1)
		case value.CanUint():
			value.SetUint(1)
		case value.Kind() == reflect.Bool:
			value.SetBool(true)
		case value.Kind() == reflect.String:
			value.SetString("x")
		case value.Kind() == reflect.Slice:
			value.Set(reflect.MakeSlice(field.Type, 1, 1))
		case value.Kind() == reflect.Map:
			value.Set(reflect.MakeMap(field.Type))
		case value.Kind() == reflect.Pointer:
			value.Set(reflect.New(field.Type.Elem()))
		default:
			value.Set(reflect.ValueOf(time.Unix(1, 0)))
		}
		rows := 0
		for _, opt := range o.table(&job.Job{}) {
			if opt.given {
				rows++
			}
		}
		if rows != 1 {
			t.Errorf("%s has %d rows", field.Name, rows)
		}
	}
}
