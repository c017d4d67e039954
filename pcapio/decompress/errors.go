package decompress

import (
	"errors"
	"fmt"
	"io"
)

// A CorruptError says that a stream ends early or breaks its format's rules.
type CorruptError struct {
	Format Format
	Cause  error // io.ErrUnexpectedEOF if it ends early
}

func (e *CorruptError) Error() string {
	if errors.Is(e.Cause, io.ErrUnexpectedEOF) {
		return fmt.Sprintf("the %s stream ends early", e.Format)
	}
	return fmt.Sprintf("the %s stream is corrupt (%v)", e.Format, e.Cause)
}

// An UnsupportedError says that a stream, which may well be sound, uses
// something that is not decoded here.
type UnsupportedError struct {
	Format Format
	// Feature completes "the stream uses", and Remedy says what to do about it.
	Feature, Remedy string
}

func (e *UnsupportedError) Error() string {
	return fmt.Sprintf("its %s stream uses %s; %s", e.Format, e.Feature, e.Remedy)
}

// unsupported returns an error that tells the user to pipe the input from the format's
// own program.
func (f Format) unsupported(feature, options string) error {
	return &UnsupportedError{f, feature, fmt.Sprintf("pipe it from `%s -dc%s`", f, options)}
}

func (f Format) windowTooLarge(options string) error {
	return f.unsupported(fmt.Sprintf("a window over the limit of %d MiB", maxWindowBytes>>20), options)
}

// notAMember is the error for other bytes where a member should begin.
func (f Format) notAMember(head []byte) error {
	if other := Detect(head); other != "" {
		return &UnsupportedError{f, fmt.Sprintf("%s for a later part", other), "decompress the parts one by one, or pipe it from `zstd -dc`, which reads gzip, xz and lz4 too"}
	}
	return errors.New("what follows a member is not another")
}

// perhapsDictionary adds a hint to the error for a block that does not decode. A frame
// need not say that it was made with a dictionary, and then that looks just like damage.
func (f Format) perhapsDictionary(err error) error {
	return fmt.Errorf("%w; or, if it was made with a dictionary, pipe it from `%s -dc -D DICTIONARY`", err, f)
}

// errEndOfBlock stops a library that has verified a block and turns to the next.
var errEndOfBlock = errors.New("the block has ended")

// A sourceError marks a failure to read the source, so that it is not taken for
// corruption.
type sourceError struct{ error }

// classify turns a decoder's error into one of those that NewReader lists.
func (f Format) classify(err error) error {
	if failure, failed := errors.AsType[*sourceError](err); failed {
		return failure.error
	}
	if _, refused := errors.AsType[*UnsupportedError](err); refused || errors.Is(err, io.EOF) {
		return err
	}
	return &CorruptError{f, err}
}

func notEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
