package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/capsplit/capsplit/"

var releasedPackages = []string{
	"archive", "index", "pcapio", "pcapio/dissect", "split", "split/bucket",
	"split/files", "split/filter", "split/group", "split/npy", "split/step",
}

// Most released types are aliases of internal ones. apidiff does not look inside
// those, so it would miss both a lost field and one that is exported by accident.
func TestReleasedPackagesExportWhatTheyDid(t *testing.T) {
	golden, err := os.ReadFile("../../testdata/golden/v1-api.txt")
	if err != nil {
		t.Fatal(err)
	}
	want, got := strings.Split(strings.TrimSpace(string(golden)), "\n"), exportedNames(t)
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("lost: %s", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("added: %s", line)
		}
	}
}

func exportedNames(t *testing.T) (lines []string) {
	t.Helper()
	args := []string{"list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Export}}"}
	for _, path := range releasedPackages {
		args = append(args, module+path)
	}
	listing, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	files := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "\t")
		files[path] = file
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for _, path := range releasedPackages {
		pkg, err := compiled.Import(module + path)
		if err != nil {
			t.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				lines = append(lines, describe(path+"."+name, object)...)
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(name string, object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(object.Type()), object.Val().ExactString())}
	case *types.TypeName:
		return describeType(name, types.Unalias(object.Type()))
	}
	return []string{name + " " + spell(object.Type())}
}

func describeType(name string, t types.Type) (lines []string) {
	kind, receiver := spell(t.Underlying()), types.Type(types.NewPointer(t))
	switch underlying := t.Underlying().(type) {
	case *types.Struct:
		kind = "struct"
		for field := range underlying.Fields() {
			if field.Exported() {
				lines = append(lines, fmt.Sprintf("%s.%s field %s", name, field.Name(), spell(field.Type())))
			}
		}
	case *types.Interface:
		kind, receiver = "interface", t
	}
	for method := range types.NewMethodSet(receiver).Methods() {
		if method.Obj().Exported() {
			lines = append(lines, fmt.Sprintf("%s.%s %s", name, method.Obj().Name(), spell(method.Type())))
		}
	}
	return append(lines, fmt.Sprintf("%s type %s, comparable %t", name, kind, types.Comparable(t)))
}

// spell leaves out the names of packages and parameters, which callers do not depend on.
func spell(t types.Type) string {
	signature, isFunction := t.(*types.Signature)
	if !isFunction {
		return types.TypeString(t, func(*types.Package) string { return "" })
	}
	list := func(tuple *types.Tuple) string {
		var each []string
		for v := range tuple.Variables() {
			each = append(each, spell(v.Type()))
		}
		return strings.Join(each, ", ")
	}
	rest := ""
	if signature.Variadic() {
		rest = "..."
	}
	return fmt.Sprintf("func(%s%s) (%s)", list(signature.Params()), rest, list(signature.Results()))
}
