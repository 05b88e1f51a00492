// Package scenario turns flags and scenario files into checked settings.
//
// Every setting is defined once, in keys_*.go, and is both a flag and a scenario
// key. Values stay text until all layers are in, so that what a run saves is
// itself a scenario. Nothing changes the settings once they are resolved.
package scenario

import (
	"encoding/json"
	"time"

	"loadgen/internal/route"
	"loadgen/internal/support/lengths"
	"loadgen/pkg/metrics"
)

// A Scenario is everything that a run was asked to do.
type Scenario struct {
	RunSettings
	// Targets has at least one entry. With a matrix, it has each target at each point, target by target.
	Targets []*Target

	top    layer
	matrix matrix
	// written has the targets as they are without the matrix.
	written []*Target
	// byName has each target at each point.
	byName map[string][]*Target
}

// RunSettings are the same for every target.
type RunSettings struct {
	Name   string
	Labels map[string]string
	Seed   uint64
	Rounds int
	// Gates holds their text, which package gate reads.
	Gates    []string
	Baseline string
	// Control is nil if loadgen is to choose. See Scenario.WantsControl.
	Control *bool

	BeforeRun, AfterRun string

	Out          string
	DryRun       bool
	Verbose      bool
	Resume       string
	Shard        string
	ShardTimeout time.Duration
	KeepReplies  bool
}

// A Target is one server, or one set-up of it, that a run measures.
type Target struct {
	// Name is the same at all points of a matrix.
	Name  string
	Point Point
	// Classes are the kinds of traffic that it is sent, if it lists any. Class is set for each of them.
	Classes []*Target
	Class   Class
	Server
	Load
	Prompts
	Cache
	Hooks
	Hardware

	SLO          metrics.SLO
	Attainment   float64
	MaxErrorRate float64

	values layer
	// classes are as they were written. Only the targets without the matrix have them.
	classes []classEntry
	// implied holds the defaults that follow from those values.
	implied layer
	// resolved is set only for a saved run that has it.
	resolved *Resolved
}

// Server says where requests go and what they carry.
type Server struct {
	URLs      []Endpoint
	Model     string
	Route     *route.Route
	APIKeyEnv string
	Headers   map[string]string
	HeaderEnv map[string]string
	CACert    string
	Insecure  bool
	// SessionHeader is a canonical name, or "".
	SessionHeader string

	ExtraBody           map[string]json.RawMessage
	Priority            int
	Temperature         *float64
	IgnoreEOS           bool
	Usage               UsageMode
	MaxCompletionTokens bool
	ContextLimit        int

	Timeout, IdleTimeout, Wait time.Duration
}

// Load says how much is sent, and when.
type Load struct {
	Concurrency    []int
	Wave           bool
	Rates          []float64
	Stages         Stages
	Arrival        Arrival
	Burstiness     float64
	MaxConcurrency int
	StopSaturated  bool
	// Search is the key whose value a search varies, or "".
	Search Key

	Requests int
	Duration time.Duration
	// Warmup is nil if loadgen is to choose.
	Warmup  *Limit
	Repeats int
}

// Prompts says what is sent.
type Prompts struct {
	Input, Output []lengths.Distribution
	Prompt        string
	// Text is Words, Prose or the path of a file.
	Text string

	Trace       string
	Speed       float64
	TraceWindow Span
	// TraceUnit is zero if it is to be inferred.
	TraceUnit TimeUnit
	Overlong  Overlong
	// MaxThink is nil if recorded pauses are not capped.
	MaxThink *time.Duration

	Dataset  string
	Verbatim bool

	// TurnCounts gives the requests of each conversation, and Turns is the most that it can give.
	TurnCounts lengths.Distribution
	Turns      int
	TurnTokens lengths.Distribution
	ThinkTime  lengths.Pauses

	// Sessions is the start of a search of them, and MostSessions is 0 unless that was given a range.
	Sessions, MostSessions     int
	SessionBytes               int64
	SessionSet                 string
	Populate                   Populate
	PopulateConcurrency        int
	Settle                     time.Duration
	Access                     Access
	Zipf                       float64
	HitRatio                   float64
	ReadShift                  int
	PrefixTokens, PrefixGroups int
}

// Cache says what the cache should do and how to check it.
type Cache struct {
	Expect         Expect
	VerifyCache    bool
	CacheChunk     int
	Resets         []Reset
	MetricsURLs    []string
	ScrapeInterval time.Duration
	Devices        []string
	NodeExporter   string
}

// Hooks are a target's shell commands.
type Hooks struct {
	// Serve holds the commands that run for as long as the target is measured.
	Serve []string
	// Vars holds the user's variables for commands, by their names in lower case.
	Vars map[string]string

	BeforeTarget, AfterTarget string
	BeforeLevel, AfterLevel   string
	HookTimeout               time.Duration
}

// Hardware describes the model and its GPUs.
type Hardware struct {
	ModelConfig          string
	Params, ActiveParams float64
	AttentionSize        int
	KVBytesPerToken      int64
	Precision            Precision
	GPU                  string
	GPUs                 int
	GPUHourCost          float64
	PeakTFLOPS           float64
	PeakBandwidth        int64
}

// A Limit is an amount of load: a number of requests, or a span of time. It
// converts to a workload.Limit.
type Limit struct {
	Requests int
	Duration time.Duration
}

// A Span is a part of a trace, counted from its first request. A zero To is its end.
type Span struct{ From, To time.Duration }

// A Reset is a built-in cache reset. URL is empty for the target's own servers.
type Reset struct {
	Kind ResetKind
	URL  string
}

// The settings that take one of a few words.
type (
	// UsageMode is what token counts to ask the server for.
	UsageMode string
	// Arrival is an open loop's arrival process.
	Arrival string
	// Overlong is what to do with trace rows that exceed the context.
	Overlong string
	// Populate is when sessions are written.
	Populate string
	// Access is the order in which sessions are read.
	Access string
	// Expect is a declared cache state.
	Expect string
	// ResetKind is the cache that a reset clears.
	ResetKind string
	// Precision is the number format of a model's weights.
	Precision string
)

// The words.
const (
	UsageFinal      UsageMode = "final"
	UsageContinuous UsageMode = "continuous"
	UsageOff        UsageMode = "off"

	Poisson  Arrival = "poisson"
	Constant Arrival = "constant"
	Gamma    Arrival = "gamma"

	Refuse Overlong = "refuse"
	Skip   Overlong = "skip"
	Clip   Overlong = "clip"

	PopulateAuto   Populate = "auto"
	PopulateAlways Populate = "always"
	PopulateNever  Populate = "never"

	InOrder Access = "order"
	Uniform Access = "uniform"
	Zipf    Access = "zipf"

	ExpectMiss     Expect = "miss"
	ExpectHit      Expect = "hit"
	ExpectExternal Expect = "external"
	ExpectDisk     Expect = "disk"

	ResetVLLM             ResetKind = "vllm"
	ResetVLLMExternal     ResetKind = "vllm-external"
	ResetSGLang           ResetKind = "sglang"
	ResetLMCache          ResetKind = "lmcache"
	ResetLMCacheInProcess ResetKind = "lmcache-inprocess"
	ResetPageCache        ResetKind = "page-cache"

	BF16 Precision = "bf16"
	FP16 Precision = "fp16"
	FP8  Precision = "fp8"
	FP4  Precision = "fp4"
	Int4 Precision = "int4"
)
