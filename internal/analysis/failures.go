package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// The codes for requests that failed or never came. The first two make a level invalid.
const (
	TooManyFailures Code = "too_many_failures"
	NoRequests      Code = "no_requests"
	SomeFailures    Code = "failures"
)

// A Failure is one class of failed requests, with the words of the first.
type Failure struct {
	Status  metrics.Status `json:"status"`
	Count   int            `json:"count"`
	Example string         `json:"example"`
}

// A failureAnalyzer counts the measured requests that failed, by class. Their
// share is judged over a whole level.
type failureAnalyzer struct {
	noNotes
	failures []Failure
}

func (a *failureAnalyzer) add(_ *Group, r *metrics.Record) {
	if r.Phase == metrics.Measure && hasFailed(r) {
		a.failures = addFailure(a.failures, failureOf(r))
	}
}

func hasFailed(r *metrics.Record) bool {
	return r.Status != metrics.OK && r.Status != metrics.Cancelled
}

func failureOf(r *metrics.Record) Failure {
	return Failure{Status: r.Status, Count: 1, Example: r.Error}
}

func (f Failure) words() string { return safe.Line(safe.Clip(f.Example, 300)) }

func countFailures(all []Failure) (count int) {
	for _, f := range all {
		count += f.Count
	}
	return count
}

func describeFailures(all []Failure) string {
	var classes []string
	for _, f := range all {
		classes = append(classes, fmt.Sprintf("%d %s (%s)", f.Count, f.Status, f.words()))
	}
	return strings.Join(classes, "; ")
}

func addFailure(all []Failure, more Failure) []Failure {
	for i, known := range all {
		if known.Status == more.Status {
			all[i].Count += more.Count
			all[i].Example = cmp.Or(known.Example, more.Example)
			return all
		}
	}
	return append(all, more)
}

// contribute keeps the commonest class first.
func (a *failureAnalyzer) contribute(_ *Group, s *Stats) {
	for _, f := range a.failures {
		s.Failures = addFailure(s.Failures, f)
	}
	slices.SortFunc(s.Failures, func(a, b Failure) int {
		return cmp.Or(b.Count-a.Count, cmp.Compare(a.Status, b.Status))
	})
}

func tooManyFailed(counts metrics.Counts, t *scenario.Target) bool {
	const rounding = 1e-9
	return float64(counts.Failed) > t.MaxErrorRate*float64(counts.OK+counts.Failed)+rounding
}

var remedies = map[metrics.Status]string{
	"timeout":    ", or raise --timeout or --idle-timeout",
	"empty":      "; a very short --output-tokens can end before any text",
	"http_error": ", or lower the load if it is shedding requests",
}

func (*failureAnalyzer) judgeLevel(l *Level, n *notes) {
	settings := l.Of.Settings
	attempted := l.Requests.OK + l.Requests.Failed
	if attempted == 0 && l.Complete && !settings.IsClass() {
		n.invalidate(NoRequests, "no request was due inside the measured window; raise --duration or lower --warmup")
	}
	if l.Requests.Failed == 0 {
		return
	}
	var examples []string
	for _, f := range l.Failures {
		examples = append(examples, string(f.Status)+f.words())
	}
	seen := fmt.Sprintf("%d of %s failed: %s",
		l.Requests.Failed, units.Plural(attempted, "request"), describeFailures(l.Failures))
	// In a search, overload is an answer, unless not one request has ever succeeded.
	isAnswer := settings.Whole().Search != "" && (l.Index > 0 || l.Requests.OK > 0)
	var note *Note
	switch {
	case tooManyFailed(l.Requests, settings) && !isAnswer:
		note = n.invalidate(TooManyFailures, "%s. That is above --max-error-rate %s; see the server's log%s",
			seen, units.Percent(settings.MaxErrorRate), remedies[l.Failures[0].Status])
	case l.Requests.OK == 0 && !isAnswer:
		note = n.invalidate(NoRequests, "%s. With no success there is nothing to report", seen)
	default:
		note = n.warn(SomeFailures, "%s. They miss the SLO and are in no latency figure", seen)
	}
	note.about(strings.Join(examples, "\n"))
}
