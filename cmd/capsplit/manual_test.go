package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/manual"
)

func helpPages(t *testing.T) []manual.Page {
	t.Helper()
	pages, err := manual.Read("capsplit")
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func TestOptionReferenceIsCurrent(t *testing.T) {
	const path = "../../docs/options.md"
	committed, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if drift := diff.Diff(path, committed, "--help", []byte(manual.Markdown(helpPages(t)))); drift != nil {
		t.Errorf("the option reference is out of date; run 'make docs'\n%s", drift)
	}
}

func TestManPagesHaveEveryOption(t *testing.T) {
	pages, root := manual.Man(helpPages(t), "1.2.3"), new(app).rootCommand()
	for _, command := range append([]*cobra.Command{root}, root.Commands()...) {
		name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1"
		page := strings.NewReplacer(`\-`, "-", `\(aq`, "'").Replace(pages[name])
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			entry := `\fB` + synopsis(flag) + "\\fR\n" + flag.Usage + "\n"
			if !flag.Hidden && flag.Usage != "" && !strings.Contains(page, entry) {
				t.Errorf("%s lacks %q", name, entry)
			}
		})
	}
}
