package overtime

import (
	"strconv"
	"time"
)

// A Series is a level's figures over time, with an entry in each list for each window. The repeats lie over
// each other from their starts. Counts are summed over them, and rates and means are those of one repeat.
type Series struct {
	// Window is the width of each, in seconds. The last of a timed level may be narrower.
	Window float64 `json:"window_s"`
	// MeasuredFrom is 0 for a timed level. Any other is shown with its warm-up, which is over by then in every repeat.
	MeasuredFrom float64 `json:"measured_from_s"`
	// Repeats counts those that lasted into the window.
	Repeats []int `json:"repeats"`

	// Due counts the requests that were due in the window. Failed and the TTFTs are of those, whenever they ended.
	Due     []int      `json:"due"`
	Failed  []int      `json:"failed"`
	TTFTP50 []*float64 `json:"ttft_p50_ms"`
	TTFTMax []*float64 `json:"ttft_max_ms"`
	// The TBTs are of the gaps that began in it.
	TBTP50 []*float64 `json:"tbt_p50_ms"`
	TBTP99 []*float64 `json:"tbt_p99_ms"`

	Requests     []*float64 `json:"requests_per_s"`
	OutputTokens []*float64 `json:"output_tokens_per_s"`
	// InFlight is the mean number that had been sent and had not ended, and Waiting
	// of those that were due and had no token yet.
	InFlight []*float64 `json:"in_flight"`
	Waiting  []*float64 `json:"waiting"`

	// DueRate is Due a second.
	DueRate []*float64 `json:"-"`
}

// Pool lays logs over each other, or returns nil if they are empty. Windows with too few requests
// to show anything are widened, but not beyond widest.
func Pool(logs []*Log, widest time.Duration) *Series {
	width := narrowest
	for _, l := range logs {
		width = max(width, l.width)
	}
	var windows []window
	due := 0
	for _, l := range logs {
		for i := range l.windows {
			at := int(time.Duration(i) * l.width / width)
			if at == len(windows) {
				windows = append(windows, window{})
			}
			windows[at].merge(&l.windows[i])
			due += l.windows[i].due
		}
	}
	if due == 0 {
		return nil
	}
	const fewestWindows, fewestRequests = 24, 8
	for len(windows) > fewestWindows && due < fewestRequests*len(windows) && 2*width <= widest {
		windows = pairUp(windows)
		width *= 2
	}
	s := &Series{Window: width.Seconds()}
	for _, l := range logs {
		s.MeasuredFrom = max(s.MeasuredFrom, l.firstMeasured.Seconds())
	}
	for i := range windows {
		repeats, covered := coverage(logs, time.Duration(i)*width, width)
		s.add(&windows[i], repeats, covered.Seconds())
	}
	return s
}

// coverage returns how many logs reach into a window, and the time that they have in it together.
func coverage(logs []*Log, start, width time.Duration) (repeats int, covered time.Duration) {
	for _, l := range logs {
		if l.end() > start {
			repeats++
			covered += min(l.end()-start, width)
		}
	}
	return repeats, covered
}

func (s *Series) add(w *window, repeats int, seconds float64) {
	s.Repeats = append(s.Repeats, repeats)
	s.Due = append(s.Due, w.due)
	s.Failed = append(s.Failed, w.failed)
	s.TTFTP50 = append(s.TTFTP50, w.ttft.percentile(50))
	s.TTFTMax = append(s.TTFTMax, w.ttft.percentile(100))
	s.TBTP50 = append(s.TBTP50, w.tbt.percentile(50))
	s.TBTP99 = append(s.TBTP99, w.tbt.percentile(99))
	s.Requests = append(s.Requests, rounded(float64(w.ended)/seconds))
	s.OutputTokens = append(s.OutputTokens, rounded(w.tokens/seconds))
	s.InFlight = append(s.InFlight, rounded(w.inFlight/seconds))
	s.Waiting = append(s.Waiting, rounded(w.waiting/seconds))
	s.DueRate = append(s.DueRate, rounded(float64(w.due)/seconds))
}

// rounded keeps four digits, which is more than a window shows, so that a summary stays small.
func rounded(v float64) *float64 {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 4, 64), 64) // it parses what it has printed
	return &short
}
