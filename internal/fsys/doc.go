// Package fsys is what capsplit needs of a file system beyond package os.
//
//   - Dir, File and the variables OpenDir, Adopt, OpenFile, Rename and Sync are the one
//     seam between the writers and the system, so that a test can fail each operation in turn.
//   - Four types keep a failed run from harming earlier files. A StagedFile gets its name
//     only when it is whole. A Target does so only if there is a file to lose. A Backup
//     keeps many replaced files, and a Checkpoint restores one that was appended to.
//   - Inputs and Readers keep an output from replacing an input, or being readable by more people.
//   - A Spool keeps bytes that must be read again, in memory and then in a scratch file.
//   - Explain turns an error into a message with the path, the cause and the remedy.
//
// Each type is for one goroutine at a time, unless its comment says otherwise.
package fsys
