package lengths

// Names returns each distribution as Parse reads it.
func Names(all []Distribution) (names []string) {
	for _, d := range all {
		names = append(names, d.String())
	}
	return names
}

// Longest returns the greatest length that any of the distributions can give, or 0.
func Longest(all []Distribution) (longest int) {
	for _, d := range all {
		_, greatest := d.Bounds()
		longest = max(longest, greatest)
	}
	return longest
}
