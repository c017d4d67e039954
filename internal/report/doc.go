// Package report writes what capsplit knows about a capture or a run, for people
// and for scripts:
//
//   - rows of sessions as a table, CSV or JSON Lines (Layout, Where, Order, Writer);
//   - the overview that info shows (Overview, StoreOverview);
//   - receipts, which record the size and SHA-256 of all that a run read and wrote
//     (ReceiptRecorder, CheckReceipt).
//
// Memory does not grow with the number of rows. Text from a capture or a file name
// stays text in every format. A type is for one goroutine unless it says otherwise.
package report
