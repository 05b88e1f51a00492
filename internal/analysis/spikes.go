package analysis

import (
	"cmp"
	"slices"

	"loadgen/internal/analysis/recovery"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// NotRecovered warns of a time to recover that is only a lower bound.
const NotRecovered Code = "not_recovered"

// Recovery is how long the server took to get over the spikes of a staged level.
type Recovery struct {
	// RecoveryTime is the longest of any spike, in milliseconds. It is nil if there is none, or if one's is not known.
	RecoveryTime *float64 `json:"recovery_ms"`
	Spikes       []*Spike `json:"spikes,omitempty"`
}

// A Spike is some stages, counted from 1, after which the rate comes down.
type Spike struct {
	First int `json:"first_stage"`
	Last  int `json:"last_stage"`
	// Time is the mean of Repeats, which has an entry for each finished one. Both are in milliseconds.
	Time    *float64   `json:"recovery_ms"`
	Repeats []*float64 `json:"repeats_ms"`
	// AtLeast is set if any repeat ended before it had recovered.
	AtLeast bool `json:"at_least"`
	// Unknown says why Time is nil.
	Unknown string `json:"unknown_because,omitempty"`
}

// RecoveryTime is the figure of a Recovery.
var RecoveryTime = &Figure{
	Name: "recovery_ms", Alias: "recovery", Label: "time to recover", Unit: Milliseconds,
	In: Comparisons | Trends | Exports, basis: onRecovery | onFirstChunk | onOutcomes,
	value: func(s *Stats) *float64 { return s.RecoveryTime },
}

// WhyNone returns the reason for which a figure does not exist, if there is one to give, or "".
func (s *Stats) WhyNone(f *Figure) string {
	if f != RecoveryTime {
		return ""
	}
	for _, spike := range s.Spikes {
		if spike.Unknown != "" {
			return "a spike's is not known, since " + spike.Unknown
		}
	}
	return "no spike of --stages ends here, or no repeat has finished"
}

// A spikeAnalyzer keeps the measured requests of a staged level, until it is complete.
type spikeAnalyzer struct {
	requests []recovery.Request
}

func (a *spikeAnalyzer) add(g *Group, r *metrics.Record) {
	if g.level.Stages == "" || g.stage != nil || !isAttempt(r) {
		return
	}
	first, _ := r.TTFT()
	perToken, _ := r.TPOT()
	// The client's own lateness is no part of the server's recovery.
	punctual := *r
	punctual.Due += ownLag(r)
	a.requests = append(a.requests, recovery.Request{
		Due:      r.Due - g.window.Start,
		End:      r.Sent + r.End - g.window.Start,
		Wait:     punctual.Lag() + first,
		PerToken: perToken,
		Failed:   hasFailed(r),
		MetSLO:   hasSLO(g) && g.settingsOf(r).SLO.Met(&punctual),
	})
}

func hasSLO(g *Group) bool { return len(g.settings.SLO.Names()) > 0 }

func (a *spikeAnalyzer) judge(g *Group, n *notes) {
	if g.complete && g.timed() && len(a.requests) > 0 {
		goal := recovery.Goal{HasSLO: hasSLO(g), Attainment: g.settings.Attainment}
		g.recoveries = recovery.Measure(g.level.Schedule(), a.requests, goal)
		for _, class := range g.classes {
			takeLonger(g.recoveries, class)
		}
	}
	i := slices.IndexFunc(g.recoveries, func(r recovery.Result) bool { return r.AtLeast })
	if i < 0 {
		return
	}
	spike := g.recoveries[i]
	subject := "the server"
	if spike.UnseenIn != "" {
		subject = "class " + spike.UnseenIn
	}
	n.warn(NotRecovered, "%s had not been seen to recover %s after the spike that ends with stage %d, so the "+
		"time to recover is a lower bound; follow the spike with a longer stage, at the rate before it",
		subject, units.Time(spike.Time), spike.Last+1).
		touching(flaw{basis: onRecovery, bias: flatters, brief: "it is only a lower bound"})
}

// takeLonger makes a mix recover no sooner than one of its classes, which may be too small to show in it.
func takeLonger(mix []recovery.Result, class *Group) {
	for i, own := range class.recoveries {
		if own.Unknown != "" || mix[i].Unknown != "" {
			continue
		}
		mix[i].Time = max(mix[i].Time, own.Time)
		if own.AtLeast && !mix[i].AtLeast {
			mix[i].AtLeast = true
			mix[i].UnseenIn = class.settings.Class.Name
		}
	}
}

func (*spikeAnalyzer) contribute(g *Group, s *Stats) {
	for i, result := range g.recoveries {
		if i == len(s.Spikes) {
			s.Spikes = append(s.Spikes, &Spike{First: result.First + 1, Last: result.Last + 1})
		}
		s.Spikes[i].add(result)
	}
	s.RecoveryTime = nil
	if slices.ContainsFunc(s.Spikes, func(spike *Spike) bool { return spike.Time == nil }) {
		return
	}
	for _, spike := range s.Spikes {
		s.RecoveryTime = higher(s.RecoveryTime, *spike.Time)
	}
}

func (s *Spike) add(result recovery.Result) {
	var own *float64
	if result.Unknown == "" {
		own = new(units.ToMillis(result.Time))
	}
	s.Repeats = append(s.Repeats, own)
	s.AtLeast = s.AtLeast || result.AtLeast
	s.Unknown = cmp.Or(s.Unknown, result.Unknown)
	if s.Unknown != "" {
		s.Time = nil
		return
	}
	mean := valueOr(s.Time, 0)
	s.Time = new(mean + (*own-mean)/float64(len(s.Repeats)))
}
