package collect

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/internal/support/safe"
)

// What a series' labels mean. Any other label is taken to name a server, since a
// router that merges its workers' pages may call that label anything.
var (
	// rankLabels tell apart processes that all work on the same requests, and each report them.
	rankLabels = []string{"tp_rank", "pp_rank", "moe_ep_rank", "attn_cp_rank", "attn_tp_rank"}
	// engineLabels tell apart the schedulers of one server, which have requests of their own.
	engineLabels = []string{"engine", "dp_rank"}
	// shareLabels divide one scheduler's count, or only describe it.
	shareLabels = []string{
		"model", "model_name", "served_model_name", "engine_type", "role", "device", "cache_salt",
		"finished_reason", "reason", "stage", "priority", "is_streaming", "request_type", "status", "error_type",
		"source", "cache_source", "cache_tier", "tier", "cache_level", "token_position",
		"dynamo_namespace", "dynamo_component", "dynamo_endpoint",
	}
)

// A host is one server, as one page shows it.
type host struct {
	// page is the page's index.
	page int
	// labels are those that name the server on its page, one on a line.
	labels string
	// isFrontend is set for Dynamo's frontend, which counts the requests of its workers again.
	isFrontend bool
}

// A part is one scheduler of a host, or with no engine whatever its schedulers share.
type part struct {
	host
	engine string
}

// A partReading is what one scrape showed of a part.
type partReading struct {
	// sample has NaN for a counter that is on the page and cannot be read.
	sample rundir.Sample
	// lowestRank is that of the first of its ranks that the page shows. It is above 0 on the
	// page of a second machine that a model is spread over.
	lowestRank int
}

// parts divides the page's metrics among its schedulers. Index is the page's own.
func (p page) parts(index int) map[part]*partReading {
	parts := map[part]*partReading{}
	for metric, choices := range whereToFind {
		addSeries(parts, host{page: index}, metric, p.best(choices))
	}
	for metric, choices := range atFrontend {
		addSeries(parts, host{page: index, isFrontend: true}, metric, p.best(choices))
	}
	for at, reading := range parts {
		if inFlight, known := reading.sample[rundir.Running]; known && at.isFrontend {
			reading.sample[rundir.Running] = max(inFlight-reading.sample[rundir.Waiting], 0)
		}
	}
	return parts
}

// best returns the series of the first choice that the page has.
func (p page) best(choices []sum) []series {
	for _, choice := range choices {
		if found := p.find(choice...); len(found) > 0 {
			return found
		}
	}
	return nil
}

// A process is one rank of a part.
type process struct {
	part
	rank int
}

// addSeries adds up what each process reports of a metric, and gives a part the most that any of its ranks has.
func addSeries(parts map[part]*partReading, on host, metric rundir.Metric, all []series) {
	sums := map[process]float64{}
	// With priorities, SGLang has each gauge's total beside its shares. It has no such totals of counters.
	totals := map[process]float64{}
	for _, s := range all {
		if math.IsNaN(s.value) && isLevel(metric) {
			continue
		}
		of := processOf(on, metric, s)
		sums[of] = combine(metric, sums[of], s.value)
		if isLevel(metric) && s.labels["priority"] == "" {
			totals[of] = combine(metric, totals[of], s.value)
		}
	}
	for of, value := range sums {
		if total, hasTotal := totals[of]; hasTotal {
			value = total
		}
		reading := parts[of.part]
		if reading == nil {
			reading = &partReading{sample: rundir.Sample{}, lowestRank: of.rank}
			parts[of.part] = reading
		}
		reading.sample[metric] = max(reading.sample[metric], value)
		reading.lowestRank = min(reading.lowestRank, of.rank)
	}
}

// processOf says by its labels whose a series is.
func processOf(on host, metric rundir.Metric, s series) process {
	var names []string
	of := process{part: part{host: on}}
	for name, value := range s.labels {
		switch {
		case value == "" || slices.Contains(shareLabels, name) || on.isFrontend && name == "endpoint":
		case slices.Contains(engineLabels, name):
			of.engine = max(of.engine, name+"="+labelText(value))
		case slices.Contains(rankLabels, name):
			of.rank += rankNumber(value) << (12 * slices.Index(rankLabels, name))
		case name == "worker_id" && slices.Contains(inProcessMetrics, metric):
			// The in-process LMCache has a worker in each rank. Dynamo means a server by this label.
			of.rank += rankNumber(value)
		default:
			names = append(names, name+"="+labelText(value))
		}
	}
	slices.Sort(names)
	of.labels = strings.Join(names, "\n")
	return of
}

func rankNumber(text string) int {
	n, _ := strconv.Atoi(text) // anything else, such as None, is the only rank
	return n
}

// labelText makes a label's value fit for showing. A router may name a worker by a URL with a password.
func labelText(value string) string {
	if strings.Contains(value, "://") {
		value = server.SafeAddress(value)
	}
	return safe.Line(value)
}

// isLevel reports whether a metric goes up and down, be it saved or only used here.
func isLevel(m rundir.Metric) bool {
	return m.IsGauge() || m == storesInFlight || m == acceptRate || m == acceptLength
}

// combine joins two readings of different things. Shares of KV memory do not add up, so it keeps the fullest.
func combine(metric rundir.Metric, a, b float64) float64 {
	if metric == rundir.KVUsage || metric == acceptRate || metric == acceptLength {
		return max(a, b)
	}
	return a + b
}
