package sim

import (
	"slices"
	"time"
)

// A disk shares its bandwidth equally among the reads in progress.
type disk struct {
	// bandwidth is in bytes a second of the real clock, so it includes the time scale.
	bandwidth float64
	reading   []*request
	// clock is the time up to which the reads have been simulated.
	clock                   time.Time
	readBytes, writtenBytes float64
}

// nextReadEnd returns when the shortest read will end, or false if none is in progress.
func (d *disk) nextReadEnd() (time.Time, bool) {
	if len(d.reading) == 0 {
		return time.Time{}, false
	}
	shortest := d.reading[0].unreadBytes
	for _, r := range d.reading {
		shortest = min(shortest, r.unreadBytes)
	}
	seconds := shortest * float64(len(d.reading)) / d.bandwidth
	// The extra nanosecond makes up for rounding down, so that the read is complete by then.
	return d.clock.Add(time.Duration(seconds*float64(time.Second)) + time.Nanosecond), true
}

// advance moves the reads on to now. It stops at the end of each read, because
// the others then get a larger share.
func (d *disk) advance(now time.Time) {
	for d.clock.Before(now) {
		until, busy := d.nextReadEnd()
		if !busy || until.After(now) {
			until = now
		}
		share := until.Sub(d.clock).Seconds() * d.bandwidth / float64(max(len(d.reading), 1))
		for _, r := range d.reading {
			read := min(share, r.unreadBytes)
			d.readBytes += read
			r.unreadBytes -= read
			r.loaded = until
		}
		d.reading = slices.DeleteFunc(d.reading, func(r *request) bool { return r.unreadBytes == 0 })
		d.clock = until
	}
}
