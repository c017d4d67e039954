package manual

import (
	"strings"
	"testing"
)

func TestMarkdownExplainsEachOptionOnce(t *testing.T) {
	const selecting = "\n\nSelecting (any):\n  -ip ADDR  an address\n  -port N  a port"
	var pages []Page
	for _, help := range []string{
		"Split.\n\nUsage: capsplit INPUT" + selecting + "\n\nOutput:\n  -q, --quiet  say less\n  -o DIR  the files",
		"List.\n\nUsage: capsplit list INPUT" + selecting + "\n\nRows:\n  -q, --quiet  say less\n  -o DIR  the rows",
	} {
		page, err := parse(help)
		if err != nil {
			t.Fatal(err)
		}
		pages = append(pages, page)
	}
	got := Markdown(pages)
	for _, want := range []string{"an address", "say less", "the files", "the rows", "from above: all under “Selecting”, `-q`."} {
		if count := strings.Count(got, want); count != 1 {
			t.Errorf("%q is there %d times, not once:\n%s", want, count, got)
		}
	}
}
