package analysis

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// The warnings about a device's counters. Under --expect-cache disk, the first is CacheUnconfirmed instead.
const (
	IdleCounter Code = "idle_counter"
	ExcessReads Code = "excess_reads"
)

// mostRead is how many times the expected bytes a device may read. Read-ahead and metadata stay inside it.
const mostRead = 1.5

// A deviceProof holds what the storage read against the hits that it should have supplied.
type deviceProof struct {
	proof
	device *rundir.Device
	name   string
	size   KVSize
	// tokens came from outside the GPU, and expected is their KV, or 0 if its size is unknown.
	tokens, expected float64
}

// judgeDevice asks whether the device supplied the hits, and had enough to do.
func (p proof) judgeDevice() {
	g := p.group
	if g.evidence == nil || g.evidence.Device == nil {
		if p.expect == scenario.ExpectDisk {
			p.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache disk: "+
				"the device's counters could not be read; check --device and --node-exporter")
		}
		return
	}
	d := deviceProof{proof: p, device: g.evidence.Device, size: p.kvSize(g), tokens: p.externalTokens(g)}
	d.name = strings.Join(d.device.Names, "+")
	d.expected = d.tokens * d.size.BytesPerToken
	if leftOut := strings.Join(d.device.LeftOut, ", "); leftOut != "" {
		p.notes.warn(IgnoredSetting, "--device: %s is not counted, since it may see the same bytes as %s; "+
			"name one layer", leftOut, proofOf(d.device.Counters).Names("+")).about(leftOut)
	}
	p.judgeStatedSize(d.size)
	if d.tokens == 0 || d.judgeTiers() && d.judgeReads() {
		d.judgeWorkingSet()
	}
}

// refute makes the level invalid if a disk read was declared, and else warns.
func (d deviceProof) refute(format string, args ...any) {
	add := d.notes.warn
	if d.expect == scenario.ExpectDisk {
		add = d.notes.invalidate
	}
	add(ServedFromMemory, format, args...).about(d.name)
}

// leaveOpen makes the level invalid if a disk read was declared. It reports whether one was.
func (d deviceProof) leaveOpen(format string, args ...any) bool {
	if d.expect == scenario.ExpectDisk {
		d.notes.invalidate(CacheUnconfirmed, "nothing confirms --expect-cache disk: "+format, args...).about(d.name)
	}
	return d.expect == scenario.ExpectDisk
}

// A tierAccount is one source's split of the hits from outside the GPU.
type tierAccount struct {
	source          string
	memory, storage rundir.Metric
	// all is their sum, if the source has that too. inChunks is set if it does not count tokens.
	all      rundir.Metric
	inChunks bool
}

var tierAccounts = []tierAccount{
	{source: "LMCache", memory: rundir.LMCacheMemoryHit, storage: rundir.LMCacheStorage, all: rundir.LMCacheHit},
	{source: "the server", memory: rundir.MemoryTokens, storage: rundir.StorageTokens},
	{source: "vLLM's offloading", memory: rundir.MemoryChunks, storage: rundir.StorageChunks, inChunks: true},
}

// split returns each tier's hits. A tier's counter may be absent until it has counted one.
func (a tierAccount) split(e *rundir.Evidence) (memory, storage float64) {
	if slices.Contains(e.Lost, a.memory) || slices.Contains(e.Lost, a.storage) {
		return 0, 0
	}
	memory = e.Server[a.memory]
	storage, countsStorage := e.Server[a.storage]
	if countsStorage {
		memory = max(memory, e.Server[a.all]-storage)
	}
	return memory, storage
}

// shares is split with all the hits, of which so many tokens came from outside the GPU.
func (a tierAccount) shares(e *rundir.Evidence, tokens float64) (memory, storage, hits float64) {
	memory, storage = a.split(e)
	if a.inChunks {
		return memory, storage, memory + storage
	}
	return memory, storage, max(memory+storage, tokens)
}

// judgeTiers reports whether every counter of tiers agrees that storage supplied the hits.
func (d deviceProof) judgeTiers() bool {
	for _, account := range tierAccounts {
		memory, storage, hits := account.shares(d.group.evidence, d.tokens)
		switch {
		case memory > (1-hitShare)*hits:
			d.refute("%s counted %s of the hits in a memory tier, whatever %s read (%s): served from memory, "+
				"not from this device. %s, or add sessions", account.source, units.Percent(memory/hits),
				d.name, units.Size(d.device.ReadBytes), memoryRemedy(d.group.settings))
			return false
		case storage > 0 && storage < hitShare*hits:
			return !d.leaveOpen("%s counted only %.0f of the %.0f tokens from outside the GPU in its storage tier; "+
				"if there are several caches, name each one's page with --metrics-url", account.source, storage, hits)
		}
	}
	return true
}

// judgeReads reports whether the device read the bytes.
func (d deviceProof) judgeReads() bool {
	read := d.device.ReadBytes
	switch {
	case d.device.NeverMoved:
		const why = "the counters of %s have not moved since the target was reached, so they prove nothing. " +
			"It may be the wrong device, or one that is read around the kernel, as by Weka or SPDK; " +
			"name the cache's folder, or metric:SERIES. If nothing had to be written, memory may have served the hits"
		if !d.leaveOpen(why, d.name) {
			d.notes.warn(IdleCounter, why, d.name).about(d.name)
		}
		return false
	case d.expected == 0:
		return !d.leaveOpen("%s read %s, but the KV size is unknown%s; give --kv-bytes-per-token or --model-config",
			d.name, units.Size(read), inBrackets(d.size.WrittenDoubt))
	case d.judgeKVSize(d.name, read, d.expected, d.size.Source):
		return true
	case read < hitShare*d.expected:
		d.noteShortRead()
		return false
	case read > mostRead*d.expected:
		d.noteExcess()
	}
	return true
}

func inBrackets(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

// statedSize is the one that would be used if nothing had been measured.
func (d deviceProof) statedSize() KVSize {
	return sizeOfKV(d.group.settings, d.group.found, nil, false)
}

func (d deviceProof) noteShortRead() {
	read := d.device.ReadBytes
	stated := d.statedSize()
	// The counters alone cannot tell extra writes from a size that is stated too low.
	fitsStated := d.size.Source == KVWritten && stated.Source != "" && read >= hitShare*d.tokens*stated.BytesPerToken
	var other string
	if fitsStated {
		other = fmt.Sprintf(". The read would do for %s; if copies or another writer raised the bytes written, "+
			"give --kv-bytes-per-token", stated)
	}
	if w := d.size.Written; d.size.Source == KVFromServer && w != nil && *w > 0 && isBelow(*w, d.size.BytesPerToken) {
		other = fmt.Sprintf(". Only %s a token was written; if the cache compresses its KV, give --kv-bytes-per-token",
			units.Size(*w))
	}
	d.refute("%s read %s of the %s expected: served from memory, not from this device. "+
		"%s, and %s, or add sessions. The KV size is %s%s", d.name, units.Size(read), units.Size(d.expected),
		memoryRemedy(d.group.settings), pageCacheRemedy(d.group.settings), d.size, other)
}

func (d deviceProof) noteExcess() {
	doubted := onStorageBytes
	if p := proofOf(d.device.Counters); p != nil && p.Strength == Weak {
		doubted |= onStorageRate
	}
	if d.size.Source == KVWritten && d.statedSize().Source == "" {
		// Neither its reads nor its writes then tie the device to the KV.
		doubted |= onLoad
	}
	d.notes.warn(ExcessReads, "%s read %s, which is %s times the %s expected, so it proves less. Something else "+
		"may be reading, the cache may read more than it needs, or the KV takes more than %s",
		d.name, units.Size(d.device.ReadBytes), units.Round(d.device.ReadBytes/d.expected), units.Size(d.expected),
		d.size).about(d.name).touching(flaw{basis: doubted, brief: "more was read than the hits explain"})
}

func (d deviceProof) judgeWorkingSet() {
	g := d.group
	fromGPU := g.server()[rundir.LocalTokens] - d.templates
	waited := g.WindowSeconds
	if g.traits.Simultaneous {
		waited = g.TTFT.Max / 1000
	}
	isResolved := d.tokens == 0 || d.judgeResolution()
	switch {
	case d.expect != scenario.ExpectDisk && d.all.cacheable > 0 && fromGPU > float64(d.all.cacheable)/2:
		d.notes.warn(SmallWorkingSet, "the working set is too small to reach %s: most hits came from the GPU's own "+
			"cache; raise --sessions or add --reset vllm", d.name).about(d.name)
	case isResolved && d.expected > 0 && d.device.Busy.Seconds() < waited/4:
		d.notes.warn(SmallWorkingSet, "%s was reading for only %s of the %s that requests waited, so the working "+
			"set is too small to reach its limit and a faster device would tie; use longer sessions or more at once",
			d.name, units.Time(d.device.Busy), units.Millis(1000*waited)).about(d.name)
	}
}

// The remedies below take no reset to have cleared what it cannot reach.

func hasReset(t *scenario.Target, kinds ...scenario.ResetKind) bool {
	return slices.ContainsFunc(t.Resets, func(r scenario.Reset) bool { return slices.Contains(kinds, r.Kind) })
}

func memoryRemedy(t *scenario.Target) string {
	switch {
	case hasReset(t, scenario.ResetLMCache, scenario.ResetLMCacheInProcess):
		return "Check that --reset names every cache, and that no session is read twice in a repeat"
	case hasReset(t, scenario.ResetVLLMExternal):
		return "--reset vllm-external answers success even if the connector has no reset, so clear the memory tier " +
			"itself (--reset lmcache=URL)"
	}
	return "Clear the memory tier before each repeat (--reset lmcache=URL)"
}

func pageCacheRemedy(t *scenario.Target) string {
	if t.NodeExporter != "" || hasReset(t, scenario.ResetPageCache) {
		return "drop the server's page cache in --before-level if it is on another machine, which " +
			"--reset page-cache does not reach"
	}
	return "drop the page cache (--reset page-cache)"
}

func missRemedy(t *scenario.Target) string {
	if hasReset(t, scenario.ResetVLLMExternal, scenario.ResetLMCache, scenario.ResetLMCacheInProcess) {
		return "the resets may answer success and leave a storage tier as it is; " +
			"clear that in a --before-level hook, or turn caching off"
	}
	return "add --reset or a --before-level hook that clears it, or turn caching off"
}
