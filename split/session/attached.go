package session

// An attachment is what one stage keeps with a window.
type attachment struct{ owner, value any }

// Attached returns the value that an owner keeps with a window, for its later
// stages to find. The first call makes it, and needs the window to itself. The
// value stays when the window is used again, so that its memory can be too.
func Attached[T, Owner any](w *Batch, owner *Owner) *T {
	for _, a := range w.attached {
		if a.owner == any(owner) {
			return a.value.(*T)
		}
	}
	value := new(T)
	w.attached = append(w.attached, attachment{owner, value})
	return value
}

// HasAttached reports whether an owner has called Attached on the window.
func HasAttached[Owner any](w *Batch, owner *Owner) bool {
	for _, a := range w.attached {
		if a.owner == any(owner) {
			return true
		}
	}
	return false
}

// Detach drops all that owners have attached.
func (w *Batch) Detach() {
	clear(w.attached)
	w.attached = w.attached[:0]
}
