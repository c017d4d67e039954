// Package signature tells a session's application protocol from its first messages.
//
// A [Signature] judges one message, and a [Recogniser] weighs the [Evidence] of a session's
// messages. A wrong protocol is worse than none, so only a message that nothing else would
// send is a proof. Lesser evidence needs a second message, or the protocol's own port.
//
// To add a protocol, write its Signature beside its kin and give it a row in package
// names' table of protocols. Raise names.Revision when any answer changes.
//
// Every function accepts any bytes. The API is not promised to stay the same between releases.
package signature
