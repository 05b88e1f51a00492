package analysis

// Resolution returns the least difference in a figure that is more than the clock's and the client's own
// doing, in the figure's unit. It is 0 for a figure that is as exact at any size.
func (f *Figure) Resolution(s *Stats) float64 {
	const (
		// A wait holds a connection, a write and a wake-up, and a gap only the wake-up. Both are in milliseconds.
		ofAWait  = 1
		ofAGap   = 0.25
		ofAShare = 0.005
	)
	switch {
	case f.Unit == Milliseconds && f.basis&onStreaming != 0 && f.basis&onWaits == 0:
		return ofAGap
	case f.Unit == Milliseconds:
		return ofAWait
	case f.Unit == Share:
		return ofAShare
	case f == TailRatio && s.TTFT != nil && s.TTFT.P50 > 0:
		return ofAWait / s.TTFT.P50
	}
	return 0
}
