package split

import (
	"sync"

	"github.com/capsplit/capsplit/pcapio"
)

// A failure holds the first error of a run. It is safe for concurrent use.
type failure struct {
	once sync.Once
	// failed is closed once err is set.
	failed chan struct{}
	err    error
}

// attempt does some work unless the run has failed, and reports whether it succeeded.
func (f *failure) attempt(work func() error) bool {
	if f.hasFailed() {
		return false
	}
	err := pcapio.Guard(work)
	f.fail(err)
	return err == nil
}

func (f *failure) hasFailed() bool {
	select {
	case <-f.failed:
		return true
	default:
		return false
	}
}

// fail stops the run if err is not nil.
func (f *failure) fail(err error) {
	if err != nil {
		f.once.Do(func() {
			f.err = err
			close(f.failed)
		})
	}
}

// infallible adapts work that returns no error. It still needs pcapio.Guard, since it
// faults if a mapped file has shrunk.
func infallible(work func()) func() error {
	return func() error {
		work()
		return nil
	}
}
