package fsys

import (
	"errors"
	"os"
)

// A Scratch is a file in the temporary directory that ends with its Close.
type Scratch struct {
	*os.File
	named bool
}

// CreateScratch returns an empty file. Where an open file can lose its name, not
// even a kill leaves it behind.
func CreateScratch() (*Scratch, error) { return CreateScratchIn("") }

// CreateScratchIn is CreateScratch in another directory, unless that is empty.
func CreateScratchIn(dir string) (*Scratch, error) {
	file, err := os.CreateTemp(dir, "capsplit-scratch-")
	if err != nil {
		return nil, err
	}
	return &Scratch{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Close closes and removes the file.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.named {
		err = errors.Join(err, os.Remove(s.Name()))
	}
	return err
}
