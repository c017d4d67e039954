package job

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/bucket"
	"github.com/capsplit/capsplit/internal/files"
	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/internal/index"
	"github.com/capsplit/capsplit/internal/pcapio"
	"github.com/capsplit/capsplit/internal/pipeline"
)

// pipe sends each bucket's file to standard output, after its length. A length
// is known only at the end, so the files are first split into a temporary directory.
type pipe struct {
	*directory
	out *os.File
}

func (p *pass) openPipe(ctx context.Context, o files.Options) (output, error) {
	dir, err := os.MkdirTemp("", "capsplit-pipe-")
	if err != nil {
		return nil, fsys.Explain("write in the temporary directory", os.TempDir(), err)
	}
	d, err := p.openDirectory(ctx, &files.Set{Dir: dir, Prefix: "bucket", Group: p.task.group, Format: p.Output.Format}, o)
	if err != nil {
		return nil, errors.Join(err, removeScratch(dir))
	}
	return pipe{d, p.Output.stdout()}, nil
}

func (pipe) place() string           { return "standard output" }
func (pipe) file(*bucket.Key) string { return Standard }

// run also sends the files, since no packet is written before that.
func (p pipe) run(ctx context.Context, source pcapio.Source, o pipeline.Options, extra []pipeline.Sink) (pipeline.Account, error) {
	var buckets index.Collector
	account, err := p.directory.run(ctx, source, o, append(extra, &buckets))
	if endingOf(err, false) == failed {
		err = fmt.Errorf("%w (--pipe gathers the buckets in %s first)", err, fsys.TempVariable)
	} else if sendErr := p.send(&buckets); sendErr != nil {
		err = sendErr
	}
	if endingOf(err, false) == failed {
		account.Written, account.Unconfirmed = 0, account.Written+account.Unconfirmed
	}
	return account, err
}

func (p pipe) close(end ending, _ *index.Collector) (files.Result, error) {
	result, err := p.directory.close(end, nil)
	if end == failed {
		result.Files = 0
	}
	return result, errors.Join(err, removeScratch(p.path))
}

func (p pipe) send(buckets *index.Collector) error {
	out := bufio.NewWriterSize(struct{ io.Writer }{p.out}, 1<<20)
	for key := range buckets.All() {
		for part := uint32(1); ; part++ {
			err := sendFile(out, p.path+string(os.PathSeparator)+p.set.Name(key, part))
			if errors.Is(err, fs.ErrNotExist) && part > 1 {
				break
			}
			if err != nil {
				return fsys.Explain("send a bucket to", p.place(), err)
			}
		}
	}
	return fsys.Explain("write", p.place(), out.Flush())
}

func sendFile(out *bufio.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		_, err = out.Write(binary.LittleEndian.AppendUint64(out.AvailableBuffer(), uint64(info.Size())))
	}
	if err == nil {
		_, err = io.CopyN(out, file, info.Size())
	}
	return err
}

// removeScratch deletes a directory of files. Under Wine 8 os.RemoveAll fails,
// but os.Remove works.
func removeScratch(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		err = cmp.Or(err, os.Remove(filepath.Join(dir, entry.Name())))
	}
	return cmp.Or(err, os.Remove(dir))
}
