package analysis

import (
	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
)

// RoughKVSize warns that the bytes which a device should have read are not known exactly.
const RoughKVSize Code = "rough_kv_size"

// leastOfUnknown is the least share of its guessed KV size that an unknown architecture is taken to store.
const leastOfUnknown = 0.01

// judgeKVSize warns if the model leaves it open how much a device has to read. It reports
// whether that may explain a read that is short of what was expected.
func (p proof) judgeKVSize(device string, read, expected float64, source KVSource) (isExcused bool) {
	model := p.group.found.System.Model
	isShort := read < hitShare*expected
	switch {
	case expected == 0 || model.KVBytesPerToken == 0:
		return false
	case source == KVFromConfig && model.KVDoubt != "" && read >= leastOfUnknown*expected:
		note := p.notes.warn(RoughKVSize, "%s read %s, and the %s expected is a guess, since %s",
			device, units.Size(read), units.Size(expected), model.KVDoubt).about(device)
		if isShort {
			note.touching(flaw{basis: onLoad, bias: flatters, brief: "some hits may not have come from the device"})
		}
		return true
	case isShort && read >= hitShare*expected*leastLoaded(model, p.all.longestPrompt):
		p.notes.warn(RoughKVSize, "%s read %s of the %s that all layers hold, which is enough only if the cache "+
			"loads just the last %.0f tokens of the layers with a window; --kv-bytes-per-token makes the proof exact",
			device, units.Size(read), units.Size(expected), model.Window.Tokens).about(device)
		return true
	}
	return false
}

// leastLoaded returns the share of a prompt's KV that a cache has to load. A layer with a sliding
// window needs only that many tokens, and one with chunks may need none.
func leastLoaded(model rundir.Model, prompt int) float64 {
	window := model.Window
	needed := min(window.Tokens/float64(max(prompt, 1)), 1)
	if window.IsChunked && needed < 1 {
		needed = 0
	}
	return 1 - (1-needed)*window.KVBytesPerToken/model.KVBytesPerToken
}
