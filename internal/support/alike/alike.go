// Package alike gathers the items that have something in common, so that it can be said once.
package alike

// Groups gathers the items that have the same key, in the order of each key's first item. No group is empty.
func Groups[T any, K comparable](items []T, keyOf func(T) K) (groups [][]T) {
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, isKnown := places[key]; !isKnown {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// Keys returns each key once, in the same order.
func Keys[T any, K comparable](items []T, keyOf func(T) K) (keys []K) {
	for _, group := range Groups(items, keyOf) {
		keys = append(keys, keyOf(group[0]))
	}
	return keys
}
