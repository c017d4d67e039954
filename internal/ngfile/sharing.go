package ngfile

// Sharing is what the encoders of one capture's files have in common.
type Sharing struct{}
