package group

// Traits are what other parts need to know about a kind of group.
type Traits uint8

// The traits.
const (
	// Conversation says that a bucket is one session, or one direction of one.
	Conversation Traits = 1 << iota
	// OneDirection says that it is the latter.
	OneDirection
	// Slices says that a bucket is a stretch of the capture, whoever is talking.
	Slices
	// Scattered says that a bucket's packets have nothing in common but a hash.
	Scattered
	// CountsPackets says that a bucket follows from a packet's number in the capture.
	CountsPackets
	// ByRole says that a bucket follows from who a session's client is.
	ByRole
	// OneBucket says that all packets go to the same bucket.
	OneBucket
)

// Has reports whether a group has any of some traits.
func (g *Group) Has(traits Traits) bool { return g.kind.traits&traits != 0 }

// IsSessions reports whether the group's keys are those by which sessions are numbered.
func (g *Group) IsSessions() bool { return g.kind == sessionKind && !g.options.keysNetworks() }

// Family returns a word that is the same for two groups that may make the same name.
func (g *Group) Family() string {
	if g.Has(Conversation) {
		return sessionKind.Name
	}
	return g.Name()
}

func (o *Options) keysNetworks() bool { return o.VLAN || o.VNI || o.Interface }
