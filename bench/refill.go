//go:build linux

package main

import (
	"slices"
	"time"
)

// refills returns how long the server waited for each request that took a freed slot: from its write of a
// reply's end to the first packet of the next request. A client may use any connection for that, so the
// k-th end is paired with the k-th arrival after the first of every stream.
func refills(truths []*truth, streams int) (waits []time.Duration) {
	var ends, arrivals []int64
	for _, request := range truths {
		arrivals = append(arrivals, request.arrived)
		if n := len(request.sent); n > 0 {
			ends = append(ends, request.sent[n-1])
		}
	}
	slices.Sort(ends)
	slices.Sort(arrivals)
	later := arrivals[min(streams, len(arrivals)):]
	for i := range min(len(later), len(ends)) {
		waits = append(waits, time.Duration(max(later[i]-ends[i], 0)))
	}
	return waits
}
