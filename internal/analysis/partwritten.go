package analysis

import (
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/support/units"
)

// A small written size may be the true one, or the mean over sessions of which only some were stored. A device
// that reads back all that it wrote fits both, so this file looks for other evidence.

// KVSizeUncertain warns that the bytes written may be only a part of the KV, and that nothing says whether they are.
const KVSizeUncertain Code = "kv_size_uncertain"

// IfAllWritten is the condition under which a written size that nothing vouches for is right.
const IfAllWritten = "if all of it was written"

// MayBePartial reports whether the size is right only IfAllWritten.
func (k KVSize) MayBePartial() bool { return k.IsUnchecked || k.Doubt != "" }

// checkWritten holds a written size against config.json and against what the storage did during a group.
func (a *cacheAnalyzer) checkWritten(g *Group, size *KVSize) {
	model := g.found.System.Model
	written := size.BytesPerToken
	if size.Server != nil && isNear(written, *size.Server) || explainedByDtype(g.found, written) {
		return
	}
	var device rundir.Device
	if g.evidence != nil {
		device = valueOr(g.evidence.Device, device)
	}
	tokens := a.externalTokens(g)
	isSmall := isBelow(written, model.KVBytesPerToken)
	switch {
	case isNear(written, model.KVBytesPerToken):
	case isSmall && tokens > 0 && device.ReadBytes >= hitShare*tokens*model.KVBytesPerToken:
		size.WrittenDoubt = "more than that was read back"
		size.use(model.KVBytesPerToken, KVFromConfig)
	case a.wroteLate(g, valueOr(device.WrittenBytes, 0), written):
		size.Doubt = "the writing went on during the level"
	case !isSmall:
	case device.ReadBytes > mostRead*tokens*written || !storageSuppliedAll(g.evidence, tokens):
		size.Doubt = fmt.Sprintf("config.json implies %s", units.Size(model.KVBytesPerToken))
	}
}

// wroteLate reports whether a group wrote clearly more than the KV of its own new tokens.
func (a *cacheAnalyzer) wroteLate(g *Group, bytes, perToken float64) bool {
	sent := a.all.sent.PromptTokens + a.all.sent.OutputTokens
	newTokens := float64(sent) - max(float64(a.all.cached), a.externalTokens(g))
	return bytes-max(newTokens, 0)*perToken > sameSize*g.stored.WrittenBytes
}

// explainedByDtype reports whether the server says that its KV has 8-bit values, and config.json then gives the size.
func explainedByDtype(found *rundir.Target, written float64) bool {
	model := found.System.Model
	if len(found.Servers) == 0 || model.KVValueBytes == 0 || !isNear(written, model.KVBytesPerToken/model.KVValueBytes) {
		return false
	}
	for key, value := range found.Servers[0].Config {
		if strings.HasSuffix(key, "cache_dtype") && !strings.Contains(key, "mamba") && strings.HasPrefix(value, "fp8") {
			return true
		}
	}
	return false
}

// storageSuppliedAll reports whether a counter of tiers says that the hits came from storage, so they were all stored.
func storageSuppliedAll(e *rundir.Evidence, tokens float64) bool {
	return e != nil && slices.ContainsFunc(tierAccounts, func(account tierAccount) bool {
		_, storage, hits := account.shares(e, tokens)
		return storage > 0 && storage >= hitShare*hits
	})
}

// weakenBy makes a strong proof medium if the size that it goes by is open.
func (p *DeviceProof) weakenBy(size *KVSize) {
	if p != nil && p.Strength == Strong && size != nil && size.Doubt != "" {
		p.Strength = Medium
		p.Limit = "the KV size is open, so memory may have served some of the hits"
	}
}

// judgeOpenSize warns if a level's proof or its working set rests on a size that is open.
func judgeOpenSize(l *Level, n *notes) {
	size := l.Cache.KVSize
	hasProof := l.Cache.Device != nil && valueOr(l.Cache.Device.ExpectedBytes, 0) > 0
	if size == nil || size.Doubt == "" || !hasProof && l.WorkingSet == nil {
		return
	}
	n.warn(KVSizeUncertain, "the KV is taken to be %s, but %s. Either it is that small, as with 8-bit values or "+
		"compression, or only a part was stored and memory served the rest; --kv-bytes-per-token settles it",
		size, size.Doubt).
		touching(flaw{basis: onKVSize, bias: harms, brief: "only a part of the KV may have been written"})
}
