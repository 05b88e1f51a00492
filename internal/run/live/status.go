package live

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"

	"loadgen/internal/support/units"
)

// noticeableLag is the delay in sending from which it is shown. TTFT counts from the send, and so would hide it.
const noticeableLag = 100 * time.Millisecond

// A status is what there is to say at one moment, in phrases. A narrow terminal breaks lines only between them.
type status struct {
	title []string
	// share is how much of the run is done, or else of the load. It is negative if neither is known.
	share                  float64
	times, traffic, recent []string
}

func (p *Progress) status() status {
	if awaited := p.awaited.Load(); awaited != nil {
		return status{title: p.title(), share: -1, times: []string{*awaited}}
	}
	now := p.now()
	s := p.placed(p.standing(now))
	figures := p.recent.figures(now)
	s.traffic = append(figures.traffic(), count(p.inbox.done.Load(), "done"), count(p.inbox.failed.Load(), "failed"))
	s.recent = figures.latencies()
	return s
}

// ended returns the status once all requests have.
func (p *Progress) ended() status {
	return p.placed(standing{share: 1, isOver: true, phrases: []string{p.Outcome()}})
}

func (p *Progress) title() []string { return strings.Split(p.load.Title, ", ") }

// A standing is how far one load has come.
type standing struct {
	// share is negative if it is not known.
	share float64
	// left is 0 if it is not known, or if the load has outlasted its time.
	left    time.Duration
	isOver  bool
	phrases []string
}

// placed sets a load's standing in its run.
func (p *Progress) placed(own standing) status {
	place := p.load.Place
	s := status{title: p.title(), share: own.share, times: own.phrases}
	if place.Loads > 0 {
		s.share = (float64(place.Before) + max(own.share, 0)) / float64(place.Loads)
	}
	if place.IsFollowed {
		s.times[0] = "this load: " + s.times[0]
	}
	switch {
	case place.Later == 0:
	case own.left > 0 || own.isOver:
		s.times = slices.Insert(s.times, 0, "about "+countdown(own.left+place.Later)+" left")
	default:
		s.times = append(s.times, "then about "+countdown(place.Later)+" more")
	}
	return s
}

func (p *Progress) standing(now time.Duration) standing {
	soFar := []string{clock(now-p.began) + " so far"}
	paced := p.inbox.paced.Load()
	switch {
	case p.load.Requests > 0 && paced > 0:
		return p.byCount(now, min(float64(paced)/float64(p.load.Requests), 1))
	case p.load.Requests > 0:
		return standing{phrases: soFar}
	case p.load.Span > 0:
		return p.byTime(now)
	}
	return standing{share: -1, phrases: soFar}
}

// byCount takes the rest of the requests to go as fast as those so far.
func (p *Progress) byCount(now time.Duration, share float64) standing {
	const longest = 1000 * 24 * time.Hour
	left := time.Duration(min(float64(now-p.began)*(1-share)/share, float64(longest)))
	return standing{share: share, left: left, phrases: []string{timeLeft("about ", left)}}
}

func (p *Progress) byTime(now time.Duration) standing {
	start := p.warmupEnd
	if p.load.WarmsUntilReply && !p.hasReplied {
		start = max(start, now)
	}
	end := start + p.load.Span
	s := standing{share: min(float64(now-p.began)/float64(end-p.began), 1), left: max(end-now, 0)}
	s.phrases = []string{timeLeft("", s.left)}
	if now <= start {
		s.phrases = append(s.phrases, "warming up")
	} else if stage := p.stageAt(now - start); stage != "" {
		s.phrases = append(s.phrases, stage)
	}
	return s
}

// timeLeft says "finishing" once the time is up, since a load goes on until its last request has ended.
func timeLeft(hedge string, left time.Duration) string {
	if left <= 0 {
		return "finishing"
	}
	return hedge + countdown(left) + " left"
}

func (p *Progress) stageAt(elapsed time.Duration) string {
	for i, stage := range p.load.Stages {
		if elapsed < stage.Length {
			return fmt.Sprintf("stage %d of %d (%s)", i+1, len(p.load.Stages), stage)
		}
		elapsed -= stage.Length
	}
	return ""
}

func (f figures) traffic() []string {
	phrases := []string{count(int64(f.inFlight), "in flight")}
	if f.inFlight > 0 {
		phrases = append(phrases, "oldest "+units.Time(f.oldest), count(int64(f.waiting), "with no token yet"))
	}
	if n := len(f.silences); n > 0 {
		phrases = append(phrases, count(int64(n), "silent mid-reply for up to "+clock(f.silences[n-1])))
	}
	return phrases
}

func (f figures) latencies() (phrases []string) {
	if f.ttft != nil {
		phrases = append(phrases, "TTFT "+f.ttft.String())
	}
	if f.tbt != nil {
		phrases = append(phrases, "TBT "+f.tbt.String())
	}
	if f.attainment != nil {
		phrases = append(phrases, "attainment "+units.Percent(*f.attainment))
	}
	if f.lag >= noticeableLag {
		phrases = append(phrases, "sent up to "+units.Time(f.lag)+" late")
	}
	if len(phrases) > 0 {
		phrases[0] = "recent " + phrases[0]
	}
	return phrases
}

func (s spread) String() string { return fmt.Sprintf("p50 %s p99 %s", s.p50, s.p99) }

func (p percentile) String() string {
	if p.isBound {
		return "≥" + units.Time(p.time)
	}
	return units.Time(p.time)
}

func count(n int64, what string) string { return fmt.Sprint(n, " ", what) }

// countdown rounds up, so that it never says 0s left.
func countdown(d time.Duration) string { return clock(d + time.Second - 1) }

// clock prints a time in whole seconds, or in minutes from an hour up.
func clock(d time.Duration) string {
	seconds := int(d / time.Second)
	switch {
	case seconds < 60:
		return fmt.Sprintf("%ds", seconds)
	case seconds < 3600:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	}
	return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
}

// percent stops at 99, since the load is not over while it is shown.
func (s status) percent() int { return min(int(100*s.share), 99) }

// plain returns the status as one line for a log.
func (s status) plain() string {
	times := s.times
	if s.share >= 0 {
		times = slices.Concat([]string{fmt.Sprint(s.percent(), "%")}, times)
	}
	var parts []string
	for _, phrases := range [][]string{s.title, times, s.traffic, s.recent} {
		if len(phrases) > 0 {
			parts = append(parts, strings.Join(phrases, ", "))
		}
	}
	return strings.Join(parts, "; ")
}

// lines returns the status for a terminal.
func (s status) lines(width int) []string {
	times := slices.Clone(s.times)
	if s.share >= 0 {
		times[0] = bar(s.percent(), min(max(width/5, 4), 30)) + " " + times[0]
	}
	return slices.Concat(wrap(s.title, width), wrap(times, width), wrap(s.traffic, width), wrap(s.recent, width))
}

// bar is drawn anew each time, since the terminal may have been resized and the share may have fallen.
func bar(percent, width int) string {
	drawn := progressbar.NewOptions(100,
		progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetWidth(width),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetRenderBlankState(true),
	)
	_ = drawn.Set(percent) // it fails only above the maximum
	return strings.TrimSpace(drawn.String())
}

// wrap puts as many phrases on each line as fit.
func wrap(phrases []string, width int) (lines []string) {
	for _, phrase := range phrases {
		if last := len(lines) - 1; last >= 0 && uniseg.StringWidth(lines[last]+", "+phrase) <= width {
			lines[last] += ", " + phrase
		} else {
			lines = append(lines, phrase)
		}
	}
	return lines
}
