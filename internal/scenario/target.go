package scenario

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"loadgen/pkg/workload"
)

// A Level is one point of a sweep. Two levels are comparable if they are equal.
type Level struct {
	Mode Mode `json:"mode"`
	// Concurrency is set for a closed loop or a wave, Rate for an open loop and
	// Speed for a replay.
	Concurrency int     `json:"concurrency,omitempty"`
	Rate        float64 `json:"rate,omitempty"`
	Speed       float64 `json:"speed,omitempty"`
	// Input and Output are lengths as workload.ParseLengths reads them, or ""
	// where a prompt or a file decides.
	Input  string `json:"input_tokens,omitempty"`
	Output string `json:"output_tokens,omitempty"`
}

// Load returns the level's concurrency, rate or speed.
func (l Level) Load() float64 { return cmp.Or(float64(l.Concurrency), l.Rate, l.Speed) }

// WithLoad returns the level at another concurrency or rate.
func (l Level) WithLoad(load float64) Level {
	if l.Mode == OpenLoop {
		l.Rate = load
	} else {
		l.Concurrency = int(load)
	}
	return l
}

// LoadText is the load alone: "8", "2.5/s" or "2x".
func (l Level) LoadText() string {
	return strconv.FormatFloat(l.Load(), 'f', -1, 64) + map[Mode]string{OpenLoop: "/s", Replay: "x"}[l.Mode]
}

// LoadName says what the load is a measure of.
func (l Level) LoadName() string {
	return map[Mode]string{ClosedLoop: "concurrency", WaveMode: "wave", OpenLoop: "rate", Replay: "speed"}[l.Mode]
}

// String names the level by its load: "concurrency 8".
func (l Level) String() string { return l.LoadName() + " " + l.LoadText() }

// Lengths describes the level's lengths, or returns "".
func (l Level) Lengths() string {
	switch {
	case l.Input != "":
		return fmt.Sprintf("%s in, %s out", l.Input, l.Output)
	case l.Output != "":
		return l.Output + " out"
	}
	return ""
}

// complete fills in the defaults that depend on other settings.
func (t *Target) complete() {
	for _, e := range t.URLs {
		t.API = cmp.Or(t.API, e.api)
	}
	t.API = cmp.Or(t.API, Chat)
	if len(t.Input) == 0 && t.Generated() {
		t.Input = []workload.Lengths{workload.Fixed(1024)}
	}
	if len(t.Output) == 0 && t.Dataset == "" && t.Trace == "" {
		t.Output = []workload.Lengths{workload.Fixed(DefaultOutputTokens)}
	}
	if t.StartsServer() && !t.values.has("wait") {
		t.Wait = 15 * time.Minute
	}
	switch {
	case len(t.Concurrency) > 0 || len(t.Rates) > 0 || t.Trace != "":
	case t.Search == SearchRate:
		t.Rates = []float64{1}
	case t.Search == SearchConcurrency:
		t.Concurrency = []int{1}
	default:
		t.Concurrency = []int{1, 2, 4, 8}
	}
}

// DefaultOutputTokens is asked for when nothing else gives an output length.
const DefaultOutputTokens = 128

// Generated reports whether the target's prompts are made to Input's lengths.
func (t *Target) Generated() bool { return t.Prompt == "" && t.Dataset == "" && t.Trace == "" }

// UsesSessions reports whether the target reads sessions.
func (t *Target) UsesSessions() bool {
	return t.Sessions > 0 || t.SessionBytes > 0 || t.SessionSet != ""
}

// SharesHardware reports whether the target's server is up only during its turn.
func (t *Target) SharesHardware() bool { return t.StartsServer() || t.AfterTarget != "" }

// StartsServer reports whether the target has a command that may start its server.
func (t *Target) StartsServer() bool { return len(t.Serve) > 0 || t.BeforeTarget != "" }

// SharedVars returns the variables that have one value for all targets.
func (s *Scenario) SharedVars() map[string]string {
	shared := maps.Clone(s.Targets[0].Vars)
	for _, t := range s.Targets[1:] {
		maps.DeleteFunc(shared, func(name, value string) bool { return t.Vars[name] != value })
	}
	return shared
}

// Given reports whether the user set a key to something other than its default.
func (t *Target) Given(key string) bool { return t.values.has(key) }

// Mode returns how the target's levels are paced.
func (t *Target) Mode() Mode {
	switch {
	case t.Trace != "":
		return Replay
	case len(t.Rates) > 0:
		return OpenLoop
	case t.Wave:
		return WaveMode
	}
	return ClosedLoop
}

// Levels returns the sweep: every load, for every pair of lengths. For a
// search, they only give its range.
func (t *Target) Levels() (levels []Level) {
	for _, input := range lengthNames(t.Input) {
		for _, output := range lengthNames(t.Output) {
			level := Level{Mode: t.Mode(), Input: input, Output: output}
			for _, c := range t.Concurrency {
				levels = append(levels, level.WithLoad(float64(c)))
			}
			for _, rate := range t.Rates {
				levels = append(levels, level.WithLoad(rate))
			}
			if level.Mode == Replay {
				level.Speed = t.Speed
				levels = append(levels, level)
			}
		}
	}
	return levels
}

func lengthNames(all []workload.Lengths) []string {
	names := make([]string, max(len(all), 1))
	for i, lengths := range all {
		names[i] = lengths.String()
	}
	return names
}

// Measure returns how much of a level is measured. It is zero for a whole trace.
func (t *Target) Measure(level Level) workload.Limit {
	switch {
	case level.Mode == WaveMode:
		return workload.Limit{Requests: level.Concurrency}
	case t.Requests > 0 && t.Search != "":
		// A search picks its own levels, and fewer requests could not fill them.
		return workload.Limit{Requests: max(t.Requests, 2*level.Concurrency)}
	case t.Requests > 0 || t.Duration > 0 || level.Mode == Replay:
		return workload.Limit{Requests: t.Requests, Duration: t.Duration}
	case level.Mode == OpenLoop:
		return workload.Limit{Duration: 30 * time.Second}
	case t.Sessions > 0 && t.Access == InOrder:
		// Each session once: a second read would find it in a faster tier.
		return workload.Limit{Requests: max(t.Sessions, level.Concurrency) * t.Turns}
	}
	return workload.Limit{Requests: max(20, level.Concurrency*max(8, 2*t.Turns))}
}

// WarmupFor returns a level's warm-up, and whether it also lasts until its first
// reply. Shards could not agree on that moment, so they take a fixed time.
func (t *Target) WarmupFor(level Level, sharded bool) (limit workload.Limit, untilReply bool) {
	switch {
	case level.Mode == WaveMode:
		return workload.Limit{}, false
	case t.Warmup != nil:
		return *t.Warmup, false
	case level.Mode == Replay || t.UsesSessions():
		return workload.Limit{}, false
	case level.Mode == ClosedLoop:
		return workload.Limit{Requests: level.Concurrency}, false
	case sharded:
		return workload.Limit{Duration: 5 * time.Second}, false
	}
	return workload.Limit{Duration: time.Second}, true
}

// GapShape returns the gamma shape of the open loop's gaps.
func (t *Target) GapShape() float64 {
	return map[Arrival]float64{Poisson: 1, Constant: math.Inf(1), Gamma: t.Burstiness}[t.Arrival]
}

// Extra returns the optional fields of a request's body, with more beneath the
// user's own.
func (t *Target) Extra(more map[string]json.RawMessage) json.RawMessage {
	fields := map[string]json.RawMessage{}
	switch t.Usage {
	case UsageFinal:
		fields["stream_options"] = json.RawMessage(`{"include_usage":true}`)
	case UsageContinuous:
		fields["stream_options"] = json.RawMessage(`{"include_usage":true,"continuous_usage_stats":true}`)
	case UsageOff:
	}
	maps.Copy(fields, more)
	if t.IgnoreEOS {
		fields["ignore_eos"] = json.RawMessage("true")
	}
	if t.Temperature != nil {
		fields["temperature"] = strconv.AppendFloat(nil, *t.Temperature, 'g', -1, 64)
	}
	maps.Copy(fields, t.ExtraBody)
	maps.DeleteFunc(fields, func(_ string, v json.RawMessage) bool { return string(v) == "null" })
	data, _ := json.Marshal(fields) // every value has been parsed as JSON
	return data
}

// Target returns the target with the given name, or nil.
func (s *Scenario) Target(name string) *Target {
	for _, t := range s.Targets {
		if t.Name == name {
			return t
		}
	}
	return nil
}
