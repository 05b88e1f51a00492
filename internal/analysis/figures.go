package analysis

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/pkg/metrics"
)

// Figures is the table of a level's numbers. Tables, exports, gates, comparisons
// and trends all follow from it, and show figures in its order. A gate can also
// name any other statistic of a latency. A new figure goes last, so that CSV columns keep their places.
var Figures = []*Figure{
	TTFTMedian,
	TTFTTail,
	TailRatio,
	TBTMedian,
	TPOTMedian,
	TBTTail,
	{
		Name: "tokens_per_chunk", Label: "tokens per chunk", Unit: Plain,
		In: Exports, basis: onTokenCounts,
		value: func(s *Stats) *float64 { return s.TokensPerChunk },
	},
	{
		Name: "offered_per_s", Label: "offered rate", Unit: RequestsPerSecond, HigherIsBetter: true,
		In:    Exports,
		value: func(s *Stats) *float64 { return s.OfferedRate },
	},
	RequestRate,
	Throughput,
	Goodput,
	{
		Name: "goodput_tokens_per_s", Label: "token goodput", Unit: TokensPerSecond, HigherIsBetter: true,
		In: Exports, basis: onSLO | onOutcomes | onWindow | onTokenCounts,
		value: func(s *Stats) *float64 { return s.GoodputTokensPerSecond },
	},
	Attainment,
	{
		Name: "error_rate", Label: "error rate", Unit: Share, basis: onOutcomes,
		value: func(s *Stats) *float64 { return ratio(s.Requests.Failed, s.Requests.OK+s.Requests.Failed) },
	},
	CacheHits,
	{
		Name: "mean_concurrency", Label: "requests in flight", Unit: Plain,
		In:    Exports,
		value: func(s *Stats) *float64 { return s.MeanConcurrency },
	},
	ReadBandwidth,
	MFU, MBU,
	WrittenPerRead,
	InputRate, TotalRate,
	OutputRatePerGPU, InputRatePerGPU, TotalRatePerGPU, GoodputPerGPU,
	TokenCost, OutputTokenCost,
	QueuePart, KVLoadPart, PrefillPart, OtherPart, HitTTFT, MissTTFT,
	EnergyPerToken, EnergyPerOutputToken, MeanPower, TotalEnergy,
	DraftAcceptance, AcceptedLength,
	ControlTTFT, ControlTPOT, TTFTHeadroom, ThroughputHeadroom, StoringCost,
	WorkingSetSessions, WorkingSetTokens, WorkingSetBytes,
	CacheMismatches, CheckedHits, CheckCost,
	RecoveryTime,
	TaskTimeMedian, TaskTimeP90, TaskTimeP99, TaskTimeMean, TaskRate, TaskServerShare,
	IdealHits, HitsOfIdeal, IdleHits[0], IdleHits[1], IdleHits[2], IdleHits[3], IdleHits[4], IdleHits[5],
}

// The figures that reports name.
var (
	TTFTMedian = latencyFigure(TTFT, "p50", Figure{
		In: Comparisons | Trends | OverallTrends, Column: Column{1, "TTFT p50"},
	})
	TTFTTail  = latencyFigure(TTFT, "p99", Figure{In: Comparisons | Trends, Column: Column{2, "p99"}})
	TailRatio = &Figure{
		Name: "ttft.p99/p50", Label: "TTFT p99/p50", Unit: Plain,
		In: Comparisons, Column: Column{3, "ratio"}, basis: onFirstChunk,
		value: func(s *Stats) *float64 { return s.TailRatio },
	}
	TBTMedian  = latencyFigure(TBT, "p50", Figure{In: Comparisons, Column: Column{4, "TBT p50"}})
	TBTTail    = latencyFigure(TBT, "p99", Figure{In: Comparisons | Trends, Column: Column{5, "p99"}})
	TPOTMedian = latencyFigure(TPOT, "p50", Figure{In: Trends | OverallTrends, Column: Column{6, "TPOT"}})
	Throughput = &Figure{
		Name: "output_tokens_per_s", Label: "throughput", Unit: TokensPerSecond, HigherIsBetter: true,
		In: Comparisons | Trends | OverallTrends | Exports, Column: Column{7, "tok/s"},
		basis: onWindow | onTokenCounts,
		value: func(s *Stats) *float64 { return s.OutputTokensPerSecond },
	}
	// RequestRate takes goodput's place in the main table if there is no SLO.
	RequestRate = &Figure{
		Name: "requests_per_s", Label: "request rate", Unit: RequestsPerSecond, HigherIsBetter: true,
		In: Exports, Column: Column{Header: "req/s"}, basis: onWindow | onRequestSize,
		value: func(s *Stats) *float64 { return s.RequestsPerSecond },
	}
	Goodput = &Figure{
		Name: "goodput_per_s", Alias: "goodput", Label: "goodput", Unit: RequestsPerSecond, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, Column: Column{8, "goodput"},
		basis: onSLO | onOutcomes | onWindow | onRequestSize,
		value: func(s *Stats) *float64 { return s.GoodputPerSecond },
	}
	CacheHits = &Figure{
		Name: "cache_hit_ratio", Label: "cache hits", Unit: Share, HigherIsBetter: true,
		In: Exports, Column: Column{10, "cache"}, basis: onCachedCounts,
		value: func(s *Stats) *float64 { return s.CacheHitRatio },
	}
	Attainment = &Figure{
		Name: "slo_attainment", Alias: "attainment", Label: "attainment", Unit: Share, HigherIsBetter: true,
		In: Exports, Column: Column{9, "attain"}, basis: onSLO | onOutcomes,
		value: func(s *Stats) *float64 { return s.Attainment },
	}
	ReadBandwidth = &Figure{
		Name: "read_bytes_per_s", Label: "read bandwidth", Unit: BytesPerSecond, HigherIsBetter: true,
		In: Comparisons | Exports, basis: onStorageRate,
		value: func(s *Stats) *float64 { return valueOr(s.Cache.Device, Device{}).Bandwidth },
	}
	MFU = &Figure{
		Name: "mfu_estimate", Label: "MFU", Unit: Share, HigherIsBetter: true,
		In: Exports, basis: onWindow | onCachedCounts | onModelSizes,
		value: func(s *Stats) *float64 { return s.utilization().MFU },
	}
	MBU = &Figure{
		Name: "mbu_estimate", Label: "MBU", Unit: Share, HigherIsBetter: true,
		In: Exports, basis: onWindow | onTokenCounts | onModelSizes,
		value: func(s *Stats) *float64 { return s.utilization().MBU },
	}
)

// A Figure is one number that can be taken of any Stats.
type Figure struct {
	// Name is for programs and Label for people. A gate may also use the Alias.
	Name, Alias, Label string
	Unit               Unit
	HigherIsBetter     bool
	// In says where it is shown, and Column where in the main table, if at all.
	In     Place
	Column Column
	// Echoes is the figure of which this one is often just a multiple. While it is, reports leave it out.
	Echoes *Figure

	basis basis
	// value returns nil if the figure does not exist.
	value func(*Stats) *float64
	// latency and statistic are set for a statistic of a latency, such as "p99".
	latency   *Latency
	statistic string
}

// A Place is a set of the outputs that show a figure.
type Place int

// The places.
const (
	Comparisons Place = 1 << iota
	Trends
	// OverallTrends follow the geometric mean over all levels.
	OverallTrends
	// Exports are CSV and OpenMetrics, which also have every latency.
	Exports
)

// A Column is a figure's place in the main table, from 1. Position 0 is none.
type Column struct {
	Position int
	Header   string
}

// FiguresIn returns the figures that are shown in a place.
func FiguresIn(place Place) []*Figure {
	return slices.DeleteFunc(slices.Clone(Figures), func(f *Figure) bool {
		// The exports have every latency already, under names of their own.
		return f.In&place == 0 || place == Exports && f.latency != nil
	})
}

// Columns returns the figures of the main table, from left to right.
func Columns() []*Figure {
	columns := slices.DeleteFunc(slices.Clone(Figures), func(f *Figure) bool { return f.Column.Position == 0 })
	slices.SortStableFunc(columns, func(a, b *Figure) int { return a.Column.Position - b.Column.Position })
	return columns
}

// FigureNamed returns a figure of the table, or any statistic of a latency.
func FigureNamed(name string) (*Figure, error) {
	var others []string
	for _, f := range Figures {
		if name == f.Name || name == f.Alias && name != "" {
			return f, nil
		}
		if f.latency == nil {
			others = append(others, f.Name)
		}
	}
	prefix, statistic, _ := strings.Cut(name, ".")
	if _, err := metrics.ParseFigure(name); err == nil && latencyNamed(prefix) != nil {
		return latencyFigure(latencyNamed(prefix), statistic, Figure{}), nil
	}
	return nil, fmt.Errorf("%q is not a figure; use ttft, tbt, tpot, e2e or lag with .mean, .max or a percentile "+
		"(ttft.p95), or one of %s", name, strings.Join(others, ", "))
}

// Of returns the figure, if it exists.
func (f *Figure) Of(s *Stats) (float64, bool) {
	v := f.value(s)
	return valueOr(v, 0), v != nil
}

// Felt is like Of, but as users felt it: TTFT and E2E include lag, and failed
// requests rank as infinitely slow. Gates judge this.
func (f *Figure) Felt(s *Stats) (float64, bool) {
	if f.latency == nil {
		return f.Of(s)
	}
	return f.inMetrics().Felt(s.tallies...)
}

// NeedsSLO reports whether the figure says nothing new unless there is an SLO.
func (f *Figure) NeedsSLO() bool { return f.basis&onSLO != 0 }

// IsEstimated reports whether the figure counts chunks for want of the server's token counts.
func (f *Figure) IsEstimated(s *Stats) bool {
	return f.basis&(onTokenCounts|onPace) != 0 && s.TokensEstimated
}
