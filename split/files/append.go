package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
)

// checkAppendable reads an existing output to its end, since packets added
// after a cut record or under a foreign header could never be read.
func checkAppendable(ctx context.Context, path string, format Format, stat func(string) (fs.FileInfo, error)) error {
	info, err := stat(path)
	isCapture := fileTypes[format.Type].isCapture
	switch {
	case err != nil:
		return fsys.Explain("read", path, err)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", path)
	case isCapture && info.Size() == 0:
		err = fmt.Errorf("%s has no header", path)
	case isCapture:
		err = readThrough(ctx, path, format)
	}
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	//nolint:errorlint // a fault in an output must not pass for damage in the input
	return fmt.Errorf("cannot append: %v; move it away, or use -d to start again", err)
}

func readThrough(ctx context.Context, path string, format Format) error {
	reader, err := pcapio.Open(ctx, path, pcapio.ReadOptions{NoMmap: true})
	if err != nil {
		return err
	}
	defer reader.Close()
	if reader.Compression() != compressions[format.Compression].name {
		return fmt.Errorf("the compression of %s is not the one asked for", path)
	}
	var batch pcapio.Batch
	for err == nil {
		err = reader.Next(ctx, &batch)
		if len(batch.Blocks) > 0 && batch.Blocks[0].Section.Pcapng != (format.Type == Pcapng) {
			err = fmt.Errorf("pcap and pcapng cannot share the file %s", path)
		}
		batch.Release()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
