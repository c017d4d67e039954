// Package files is the sink that writes buckets to files, and the rules that keep it from
// destroying anything.
//
// The files of one input are a Set. Preflight checks that sets can be written without harm.
// Set.Begin then starts a Transaction: it locks the set with a marker file and moves earlier
// outputs aside. Transaction.Writers gives the sinks for split.Run, and Release either keeps
// the new files or restores the earlier ones. A Tree shares one marker among the sets of
// many inputs. OneFile does all of this for a single output. A SpooledSet keeps the files
// in scratch space, from where a BundleWriter puts them into a zip or tar file.
//
// There is a writer for each thread. It owns the buckets of one range of hashes, with its
// own buffers and descriptors, so writers share nothing. Its data flows like this:
//
//	batch → encoder (one for each Type) → pool (buffers) → backend (directory, file or spool)
//
// A writer copies packets out of a batch before Write returns, or else holds the mapping
// in which they lie. Sets of one Tree may be written concurrently; everything else is
// for one goroutine at a time. The API of this package is not promised to last.
package files
