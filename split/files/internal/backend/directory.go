package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"

	"github.com/capsplit/capsplit/internal/fsys"
	"github.com/capsplit/capsplit/pcapio"
	"github.com/capsplit/capsplit/split/files/internal/pool"
)

// DirOptions describe a directory and the way in which its files are named.
type DirOptions struct {
	Dir  fsys.Dir
	Path string
	// Permissions are those of new files.
	Permissions fs.FileMode
	// Name returns a file's name, and sees to it that its subdirectory exists.
	Name func(file *pool.File) (string, error)
	// List is filled in, listing up to MaxListed files, or all when appending.
	List      *FileList
	MaxListed int
	// Wrote, if set, is told the path of each file that is created or added to.
	Wrote func(path string)
}

// directory stores each file under its own name.
type directory struct {
	DirOptions
	Options
	codec  codec
	packed []byte
	open   descriptors
	// written saves trying to open a file that is new. It also keeps the store from
	// appending to a file of that name that something else has made.
	written fileIndex
}

// InDirectory returns a store that keeps at most maxOpen files open.
func InDirectory(dir DirOptions, maxOpen int, o Options) Store {
	d := &directory{DirOptions: dir, Options: o, codec: newCodec(o.Compression), open: newDescriptors(maxOpen)}
	d.written = fileIndex{FileList: dir.List, maxListed: dir.MaxListed}
	if o.Append {
		d.written.maxListed = math.MaxInt
	}
	return d
}

func (d *directory) Files() uint64 { return d.List.Sum.Count }

func (d *directory) path(name string) string { return filepath.Join(d.Path, name) }

func (d *directory) Append(file *pool.File, data []byte, header int) error {
	out, created, err := d.acquire(file)
	if err != nil {
		return err
	}
	// A listed file that had to be created again keeps its entry, which then shows the loss.
	begins := out.index == notListed && (created || d.Options.Append)
	if begins {
		var size int64
		if !created {
			if size, err = out.file.Size(); err != nil {
				return d.explain("append to", out.name, err)
			}
		}
		out.index = d.written.add(out.name, file.Hash+file.Part, size)
	}
	if !created {
		data = data[header:]
	}
	var growth int
	if d.codec == nil {
		growth, err = replaceEnding(out.file, nil, data)
	} else {
		growth, err = d.compress(out.file, data, d.framing(file, created), begins || created)
	}
	if err == nil {
		if out.index != notListed {
			d.List.Listed[out.index].Size += int64(growth)
		}
		if begins && d.Wrote != nil {
			d.Wrote(d.path(out.name))
		}
		return nil
	}
	name := out.name
	err = writeError(d.path(name), err)
	if begins {
		d.written.undoAdd(name, out.index)
	}
	if created {
		_ = d.open.close(file) // the write's error is the one to report
		err = errors.Join(err, fsys.Explain("remove", d.path(name), d.Dir.Remove(name)))
	}
	return err
}

// compress adds a piece to a compressed file. Begins says that it is the first of this run.
func (d *directory) compress(file fsys.File, data []byte, framing pcapio.Framing, begins bool) (growth int, err error) {
	var removed []byte
	d.packed = d.packed[:0]
	if begins {
		d.packed = append(d.packed, d.codec.opening()...)
	} else {
		removed = d.codec.ending()
	}
	if d.packed, err = d.codec.appendPiece(d.packed, data, framing); err != nil {
		return 0, err
	}
	d.packed = append(d.packed, d.codec.ending()...)
	return replaceEnding(file, removed, d.packed)
}

// replaceEnding writes data in place of a file's last bytes, or leaves the file as it was.
func replaceEnding(file fsys.File, removed, data []byte) (growth int, err error) {
	if len(removed) > 0 {
		if err := truncateBy(file, len(removed), nil); err != nil {
			return 0, err
		}
	}
	written, err := file.Write(data)
	if err != nil {
		if undoErr := truncateBy(file, written, removed); undoErr != nil {
			return 0, fmt.Errorf("%w, and the file may end inside a packet (%w)", err, undoErr)
		}
	}
	return written - len(removed), err
}

// acquire returns the file open for writing, and whether it had to be created.
func (d *directory) acquire(file *pool.File) (out *descriptor, created bool, err error) {
	if file.Handle != 0 {
		return d.open.use(file), false, nil
	}
	name, opened, err := d.openExisting(file, fsys.Append)
	created = opened == nil && err == nil
	if created {
		opened, err = d.openWithRoom(name, fsys.Create)
		if errors.Is(err, fs.ErrExist) {
			return nil, false, fmt.Errorf("%s appeared during the run and was left alone; let other runs end, then run again with -d", d.path(name))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil, false, fmt.Errorf("cannot create %s: its directory was removed during the run", d.path(name))
		}
		err = d.explain("create", name, err)
	}
	if err != nil {
		return nil, false, err
	}
	out = d.open.add(file, opened, name)
	out.index = d.written.index(name)
	return out, created, nil
}

// openExisting returns a nil file if there is none of this run's to open.
func (d *directory) openExisting(file *pool.File, mode fsys.Mode) (name string, opened fsys.File, err error) {
	name, err = d.Name(file)
	if err != nil || !d.Options.Append && !d.written.mayHave(name, file.Hash+file.Part) {
		return name, nil, err
	}
	opened, err = d.openWithRoom(name, mode)
	if errors.Is(err, fs.ErrNotExist) {
		return name, nil, nil
	}
	return name, opened, d.explain("open", name, err)
}

func (d *directory) explain(action, name string, err error) error {
	if _, explained := errors.AsType[closeError](err); err == nil || explained {
		return err
	}
	return fsys.Explain(action, d.path(name), err)
}

// closeError is the failure to close a file in order to open another.
type closeError struct{ error }

func (d *directory) openWithRoom(name string, mode fsys.Mode) (fsys.File, error) {
	for {
		if d.open.full() {
			if err := d.Forget(d.open.leastRecent()); err != nil {
				return nil, closeError{err}
			}
		}
		opened, err := d.Dir.Open(name, mode, d.Permissions)
		if err == nil || !fsys.OutOfDescriptors(err) || !d.open.shrink() {
			return opened, err
		}
	}
}

func (d *directory) Forget(file *pool.File) error {
	if file.Handle == 0 {
		return nil
	}
	name := d.open.use(file).name
	return d.explain("finish writing", name, d.open.close(file))
}

func (d *directory) Head(file *pool.File, size int) ([]byte, error) {
	name, opened, err := d.openExisting(file, fsys.Read)
	if opened == nil || err != nil {
		return nil, err
	}
	head, err := readHead(opened, d.codec, size)
	return head, d.explain("read", name, errors.Join(err, opened.Close()))
}

func (d *directory) Editable() bool { return d.codec == nil }

func (d *directory) ReplaceHeader(file *pool.File, header []byte) error {
	name, opened, err := d.openExisting(file, fsys.Overwrite)
	if opened == nil || err != nil {
		return err
	}
	_, err = opened.Write(header)
	return d.explain("write", name, errors.Join(err, opened.Close()))
}

func (d *directory) Begun(file *pool.File) (bool, error) {
	if d.Options.Append {
		name, err := d.Name(file)
		return d.written.index(name) != notListed, err
	}
	name, opened, err := d.openExisting(file, fsys.Read)
	if opened == nil || err != nil {
		return false, err
	}
	return true, d.explain("read", name, opened.Close())
}

func (d *directory) Close() (err error) {
	for d.open.count > 0 {
		err = errors.Join(err, d.Forget(d.open.leastRecent()))
	}
	return err
}
