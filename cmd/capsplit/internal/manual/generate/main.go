// Command generate writes capsplit's option reference or its man pages. Its
// arguments are a command line that runs capsplit.
package main

import (
	"errors"
	"flag"
	"log"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/cmd/capsplit/internal/manual"
)

func main() {
	markdown := flag.String("markdown", "", "write the option reference to this `file`")
	man := flag.String("man", "", "write the man pages into this `directory`")
	version := flag.String("version", "", "the `release` that the man pages name")
	log.SetFlags(0)
	flag.Parse()
	if flag.NArg() == 0 || *markdown == "" && *man == "" {
		log.Fatal("usage: generate [-markdown FILE] [-man DIRECTORY] [-version RELEASE] PROGRAM...")
	}
	pages, err := manual.Read(flag.Args()...)
	if err == nil && *markdown != "" {
		err = os.WriteFile(*markdown, []byte(manual.Markdown(pages)), 0o666)
	}
	if err == nil && *man != "" {
		err = writeFiles(*man, manual.Man(pages, *version))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeFiles(dir string, files map[string]string) error {
	err := os.MkdirAll(dir, 0o777)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return err
}
