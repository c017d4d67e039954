package names

// Keep says which of a session's names go into its List. A tunnel through DNS has
// millions, and few questions need them all. The zero Keep keeps none.
type Keep struct {
	// First keeps the first name, and All every name.
	First, All bool
	// Pick, unless nil, sees the names that are not kept otherwise. It returns
	// the name to keep for one, or "". It may be called concurrently.
	Pick func(name string) string
}

// Choose returns the name to keep for one that a session has, or "".
func (k *Keep) Choose(name string, isFirst bool) string {
	switch {
	case k.All, k.First && isFirst:
		return name
	case k.Pick != nil:
		return k.Pick(name)
	}
	return ""
}
