// Package thin bounds a series that is saved or drawn.
package thin

// Evenly picks at most n items, evenly spaced, with the first and the last among
// them. A single pick is the last.
func Evenly[T any](items []T, n int) []T {
	picked := make([]T, min(len(items), n))
	last := len(items) - 1
	if len(picked) == 1 {
		return append(picked[:0], items[last])
	}
	for i := range picked {
		picked[i] = items[i*last/(len(picked)-1)]
	}
	return picked
}
