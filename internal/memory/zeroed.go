package memory

// Zeroed is make for a table that is read before it is written. A fresh page that is read
// first faults twice, and the second fault interrupts every other core.
func Zeroed[T any](length int) []T {
	table := make([]T, length)
	clear(table)
	return table
}
