package recovery

// A trouble is a run of requests with more bad ones than a share allows. The zero trouble is none.
type trouble struct {
	// start and end index its first request, and the one after its last.
	start, end int
	// bad counts the bad ones, and excess is how many more they are than is allowed.
	bad    int
	excess float64
}

// isOver reports whether enough of so many requests came after it to show that it had ended.
func (t trouble) isOver(requests int) bool {
	// Where only one in ten is bad, ten good ones in a row show nothing.
	spacing := (t.end - t.start) / max(t.bad, 1)
	return requests-t.end >= max(fewest*max(spacing, 1), requests/10)
}

// grow takes in the next request.
func (t *trouble) grow(isBad bool, allowed float64) {
	t.end++
	t.excess -= allowed
	if isBad {
		t.bad++
		t.excess++
	}
}

// leadingTrouble returns the one with the greatest excess among those that start with the first request.
func leadingTrouble(requests []Request, isBad func(Request) bool, allowed float64) (worst trouble) {
	var running trouble
	for _, r := range requests {
		running.grow(isBad(r), allowed)
		if running.excess > worst.excess {
			worst = running
		}
	}
	return worst
}

// troubles returns each run from where its excess rises above zero to its peak, as Page's CUSUM does.
func troubles(requests []Request, isBad func(Request) bool, allowed float64) (all []trouble) {
	var running, worst trouble
	for i, r := range requests {
		running.grow(isBad(r), allowed)
		if running.excess > worst.excess {
			worst = running
		}
		if running.excess > 0 && i < len(requests)-1 {
			continue
		}
		if worst.excess > 0 {
			all = append(all, worst)
		}
		running = trouble{start: i + 1, end: i + 1}
		worst = trouble{}
	}
	return all
}
