package cause

import (
	"fmt"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
)

// knobs are what a kind of server calls the settings that lift each limit.
type knobs struct{ batch, chunk, memory string }

var knobsOf = map[string]knobs{
	"vllm":           {"--max-num-seqs", "--max-num-batched-tokens", "--gpu-memory-utilization"},
	"sglang":         {"--max-running-requests", "--chunked-prefill-size", "--mem-fraction-static"},
	"llamacpp":       {"--parallel", "--batch-size", "--ctx-size"},
	rundir.Simulator: {"--max-batch", "--prefill-chunk", "--kv-memory"},
}

func (d diagnosis) knobs() knobs {
	if k, known := knobsOf[d.Software]; known {
		return k
	}
	return knobs{"the server's batch limit", "the tokens in a step", "the memory for KV"}
}

func seconds(s float64) string { return units.Millis(1000 * s) }

// describe gives the cause, its evidence, and what to try.
func (d diagnosis) describe(code Code) string {
	switch code {
	case None:
		return d.describeNone()
	case Prefill:
		return d.describePrefill()
	case Decode:
		return d.describeDecode()
	case Slots:
		return fmt.Sprintf("The batch limit holds requests back: %s while the server ran %d at once%s; raise %s.",
			d.queued(), d.peakRunning, d.roomLeft(), d.knobs().batch)
	case KVCapacity:
		return d.describeKV()
	case Storage:
		return d.describeStorage()
	case Client:
		return fmt.Sprintf("The client holds requests back: they left %s late on average, and then took %s; "+
			"raise --max-concurrency if it is set, or spread the load with --shard.",
			seconds(d.lag), seconds(d.TTFT+d.decode))
	default:
		return d.describeUnknown()
	}
}

func (d diagnosis) queued() string {
	if d.Queue == nil || d.IsRough {
		return fmt.Sprintf("requests took %s to start and %s were queued", seconds(d.TTFT), units.Round(d.waiting))
	}
	return fmt.Sprintf("requests queued for %s of a %s TTFT", seconds(*d.Queue), seconds(d.TTFT))
}

// atOnce says how many replies came together at most. One of a single token takes no time, but did come.
func (d diagnosis) atOnce() string { return units.Plural(max(d.peakStreams, 1), "stream") }

func (d diagnosis) roomLeft() string {
	switch {
	case !d.showsKV && !d.isAtKnownLimit():
		return ", unless it was short of KV memory, which it does not show"
	case !d.showsKV || d.samplesWaiting == 0:
		return ""
	}
	return fmt.Sprintf(", with %s of its KV memory in use", units.Percent(d.kvUsage))
}

func (d diagnosis) describeNone() string {
	return fmt.Sprintf("No limit was reached: a reply took %s, hardly longer than it would alone; try more load.",
		seconds(d.TTFT+d.decode))
}

// describeMissAlone returns a further sentence if less load would not meet the SLO either, or else "".
func (d diagnosis) describeMissAlone() string {
	switch {
	case len(d.MissedAlone) > 0:
		return fmt.Sprintf(" Even a lone request misses the SLO's %s, so less load will not help.",
			strings.Join(d.MissedAlone, " and "))
	case d.MissedStart && !d.mayBeLoading && !d.hasLostHits() && min(d.ownPrefill, d.fastestStart) > d.StartLimit:
		return fmt.Sprintf(" Even a lone request would need about %s, against the SLO's ttft of %s.",
			seconds(d.ownPrefill), seconds(d.StartLimit))
	}
	return ""
}

// shortPrompt is a number of tokens that fits one step of any usual size, so that the size is not worth changing.
const shortPrompt = 512

func (d diagnosis) describePrefill() string {
	work := fmt.Sprintf("a prompt has %.0f tokens to compute", d.computed)
	switch {
	case d.MissedPace && !d.MissedStart:
		return fmt.Sprintf("Prefill stalls the streams: %s, which takes about %s of the server's time%s.",
			work, units.Percent(d.ofAll), d.adviseOnPrefill("lower "+d.knobs().chunk+", or "))
	case d.ofAll >= 0.5:
		return fmt.Sprintf("Prefill is the limit: %s, which takes about %s of the server's time%s%s.",
			work, units.Percent(d.ofAll), d.andQueued(), d.adviseOnPrefill(""))
	}
	return fmt.Sprintf("Prefill delays the first token: %s, in about %s alone%s%s.", work, seconds(d.ownPrefill),
		d.andQueued(), d.adviseOnPrefill("raise "+d.knobs().chunk+" if a prompt exceeds it, "))
}

// adviseOnPrefill ends a sentence. It starts with the advice on a step's size, where that could matter.
func (d diagnosis) adviseOnPrefill(onSteps string) string {
	if d.hasLostHits() {
		return fmt.Sprintf(". Only %s of the prompt tokens were cached, of an ideal %s; give the cache more room "+
			"with %s or a tier outside the GPU, and check that it is on",
			units.Percent(d.Hits), units.Percent(d.IdealHits), d.knobs().memory)
	}
	if d.computed <= shortPrompt {
		onSteps = ""
	}
	return "; " + onSteps + "cache more of each prompt, or add GPUs for prefill"
}

// hasLostHits reports whether an unlimited cache would have spared a third or more of what was computed.
func (d diagnosis) hasLostHits() bool {
	lost := d.IdealHits - d.Hits
	return lost >= 0.05 && lost >= (1-d.Hits)/3
}

func (d diagnosis) andQueued() string {
	behind := d.TTFT - max(d.ownPrefill, d.fastestStart) - orZero(d.KVLoad)
	if behind < d.TTFT/4 || d.peakInFlight == 1 {
		return ""
	}
	return fmt.Sprintf(", and about %s of a %s TTFT is spent behind other prompts", seconds(behind), seconds(d.TTFT))
}

func (d diagnosis) describeDecode() string {
	const advice = "try quantized weights, speculative decoding or more GPUs"
	if d.Gap < 1.2*d.loneGap() {
		return fmt.Sprintf("Decoding is the limit: a reply has %.0f steps of %s each; %s.", d.gaps, seconds(d.Gap), advice)
	}
	return fmt.Sprintf("Decoding is the limit: a step takes %s with %.0f replies at once, against about %s "+
		"with few; lower %s to speed each reply up, or %s.",
		seconds(d.Gap), d.Streams, seconds(d.loneGap()), d.knobs().batch, advice)
}

func (d diagnosis) describeKV() string {
	var evidence []string
	if d.showsKV && d.samplesWaiting > 0 {
		evidence = append(evidence, fmt.Sprintf("%s while at most %d filled %s of it",
			d.queued(), d.peakRunning, units.Percent(d.kvUsage)))
	}
	if d.preemptions > 0 {
		evidence = append(evidence, "the server preempted "+units.Plural(d.preemptions, "request"))
	}
	return fmt.Sprintf("KV memory is full: %s; raise %s, use a smaller KV type, or add GPUs.",
		strings.Join(evidence, ", and "), d.knobs().memory)
}

func (d diagnosis) describeStorage() string {
	evidence := fmt.Sprintf("%s of the prompt tokens came from outside the GPU", units.Percent(d.external))
	if orZero(d.KVLoad) > 0 && !d.IsRough {
		evidence += fmt.Sprintf(", and loading them took %s of a %s TTFT", seconds(*d.KVLoad), seconds(d.TTFT))
	} else if !d.mayBeLoading {
		evidence += fmt.Sprintf(", and the %.0f that were left to compute cannot explain a %s TTFT",
			d.computed, seconds(d.TTFT))
	}
	if d.deviceRate > 0 {
		evidence += fmt.Sprintf(", with the device reading %s/s for %s of the wait",
			units.Size(d.deviceRate), units.Percent(d.deviceBusy))
	}
	return "Loading KV is the limit: " + evidence + "; try faster storage, a larger memory tier or a smaller KV type."
}

func (d diagnosis) describeUnknown() string {
	const unknown = "The cause is not known: "
	start := d.lostBeforeFirstToken()
	switch {
	case d.mayHideSlowSteps() && !d.MissedStart && start.total() < d.decode:
		return fmt.Sprintf(unknown+"most of the time went into decoding, but nothing shows whether %.0f replies "+
			"at once slow each other down; add a level with less load.", d.Streams)
	case d.Source == "" && d.samplesWaiting == 0:
		return fmt.Sprintf(unknown+"TTFT was %s against %s at best, with at most %s at once, and the server gave no "+
			"usable timings; turn on its metrics, and name their page with --metrics-url if it is elsewhere.",
			seconds(d.TTFT), seconds(d.fastestStart), d.atOnce())
	case d.Queue != nil && d.Prefill != nil && d.Other()-d.waitForStep() > d.TTFT/3:
		return fmt.Sprintf(unknown+"%s of a %s TTFT passed outside the server's queue and prefill; "+
			"look at the gateway, the tokenizer and the network.", seconds(d.Other()), seconds(d.TTFT))
	case d.isAtBothLimits():
		return fmt.Sprintf("There is no one cause: %s while both the batch of %d and the KV memory were full; "+
			"raise %s and %s together.", d.queued(), d.maxRunning, d.knobs().batch, d.knobs().memory)
	case d.external >= 0.1 && d.KVLoad == nil && d.deviceRate == 0:
		return fmt.Sprintf(unknown+"%s of the prompt tokens were loaded, and the server does not time that; "+
			"name the cache's --device, or lengthen the level.", units.Percent(d.external))
	case !d.showsQueue && orZero(d.Queue) > d.TTFT/2:
		return fmt.Sprintf(unknown+"%s, with at most %s at once, but no page shows what for; turn on the server's "+
			"metrics, and name their page with --metrics-url if it is elsewhere.",
			d.queued(), d.atOnce())
	case d.samplesWaiting < 2 && orZero(d.Queue) > d.TTFT/2:
		return unknown + d.queued() + ", but too few samples show what for; " +
			"lengthen the level, or shorten --scrape-interval."
	}
	advice := "vary one server setting at a time with --matrix"
	if d.IsMatrix {
		advice = "see how the other points differ, or vary another server setting"
	}
	return fmt.Sprintf(unknown+"TTFT was %s against %s at best and a step took %s, but no one limit explains most "+
		"of that; %s.", seconds(d.TTFT), seconds(d.fastestStart), seconds(d.Gap), advice)
}
