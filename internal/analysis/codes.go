package analysis

import "fmt"

// A Code is the kind of a Note. Programs may depend on it; messages may change.
type Code string

// The reasons for which a level is invalid.
const (
	TooManyFailures  Code = "too_many_failures"
	NoRequests       Code = "no_requests"
	ClientBottleneck Code = "client_bottleneck"
	CacheMismatch    Code = "cache_mismatch"
	CacheUnconfirmed Code = "cache_unconfirmed"
	// ServedFromMemory is only a warning unless a disk read was declared.
	ServedFromMemory Code = "served_from_memory"
)

// The warnings.
const (
	Incomplete       Code = "incomplete"
	DamagedLog       Code = "damaged_log"
	SomeFailures     Code = "failures"
	PromptLength     Code = "prompt_length"
	ShortOutput      Code = "short_output"
	LongOutput       Code = "long_output"
	EstimatedTokens  Code = "estimated_tokens"
	LowConcurrency   Code = "low_concurrency"
	RampDrain        Code = "ramp_drain"
	ShortWarmup      Code = "short_warmup"
	ShortWindow      Code = "short_window"
	GrowingBacklog   Code = "backlog"
	Queued           Code = "queued"
	StartSkew        Code = "start_skew"
	BufferedStream   Code = "buffered_stream"
	SharedStamps     Code = "shared_stamps"
	ClientBusy       Code = "client_busy"
	ShardLate        Code = "shard_late"
	ClockSkew        Code = "clock_skew"
	UnexpectedHits   Code = "unexpected_cache_hits"
	LowHits          Code = "low_cache_hits"
	PartialHitCounts Code = "partial_cache_counts"
	CacheInTotalOnly Code = "cache_in_total_only"
	SmallWorkingSet  Code = "small_working_set"
	ForeignTraffic   Code = "foreign_traffic"
	EvidenceMissing  Code = "evidence_missing"
	Preempted        Code = "preemptions"
	RoughEstimate    Code = "rough_estimate"
	StaleServer      Code = "stale_server"
	CleanupFailed    Code = "cleanup_failed"
	SkippedLevels    Code = "skipped_levels"
)

// doubts collects what is wrong with a cell or a level.
type doubts struct{ invalid, warnings []Note }

func (d *doubts) warn(code Code, format string, args ...any) {
	d.warnings = append(d.warnings, Note{code, fmt.Sprintf(format, args...)})
}

func (d *doubts) refuse(code Code, format string, args ...any) {
	d.invalid = append(d.invalid, Note{code, fmt.Sprintf(format, args...)})
}
