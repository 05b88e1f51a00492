package analysis

import (
	"math"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/units"
)

// KVSizeDiffers warns that the KV size which the user gave is not the one that was measured.
const KVSizeDiffers Code = "kv_size_differs"

// A KVSource is where a KV size came from.
type KVSource string

// The sources, the first choice first.
const (
	KVGiven      KVSource = "flag"
	KVWritten    KVSource = "written"
	KVFromServer KVSource = "server"
	KVFromConfig KVSource = "model_config"
)

// Describe says where a size came from, in words that can follow it.
func (s KVSource) Describe() string {
	switch s {
	case KVGiven:
		return "from --kv-bytes-per-token"
	case KVWritten:
		return "as written while populating"
	case KVFromServer:
		return "as the server says"
	default:
		return "from config.json"
	}
}

// A KVSize is the bytes that a cache stores for one token.
type KVSize struct {
	BytesPerToken float64  `json:"bytes_per_token"`
	Source        KVSource `json:"source"`
	// Written and Server are what those two sources gave, whether they were used or not.
	Written *float64 `json:"from_writes"`
	Server  *float64 `json:"from_server"`
	// WrittenDoubt says why Written is no measure of the KV, if it is not.
	WrittenDoubt string `json:"from_writes_doubt,omitempty"`
	// Doubt says why a written size that is in use may be that of only a part of the KV.
	Doubt string `json:"doubt,omitempty"`
	// IsUnchecked is set for a written size that has no stated one to be held against.
	IsUnchecked bool `json:"unchecked,omitempty"`
}

// String gives the size and its source.
func (k KVSize) String() string {
	return units.Size(k.BytesPerToken) + " a token, " + k.Source.Describe()
}

const (
	// sameSize is how far two sizes may be apart and agree. A file system's own writes stay well inside it.
	sameSize = 0.1
	// leastTokenBytes is far below any model's KV, and above what logs and prompts add up to.
	leastTokenBytes = 200
	// mostApart is the greatest factor by which a stated size is known to be off: by eight GPUs and 8-bit values.
	mostApart = 16
)

// sizeOfKV chooses among the sources. Its BytesPerToken is 0 if none has a size. Stored may be nil, and
// isFine is set for a cache that stores more of a prompt than its whole chunks.
func sizeOfKV(settings *scenario.Target, found *rundir.Target, stored *rundir.Stored, isFine bool) KVSize {
	var k KVSize
	if len(found.Servers) > 0 {
		k.Server = unlessZero(found.Servers[0].KVBytesPerToken)
	}
	switch stated := found.System.KVBytesPerToken; {
	case settings.KVBytesPerToken > 0:
		k.use(stated, KVGiven)
	case k.Server != nil:
		k.use(*k.Server, KVFromServer)
	case stated > 0:
		k.use(stated, KVFromConfig)
	}
	if stored == nil {
		return k
	}
	k.Written = writtenPerToken(stored, isFine)
	k.WrittenDoubt = doubtOfWrites(stored, k.Written)
	isGuess := k.Source == KVFromConfig && found.System.KVDoubt != ""
	switch {
	case k.WrittenDoubt != "":
	case stored.MayHaveCopies && k.Source != "" && *k.Written > (1+sameSize)*k.BytesPerToken:
		k.WrittenDoubt = "these counters may see several copies of each byte"
	case k.Source == KVGiven:
	case k.Source != "" && !isGuess && math.Abs(math.Log(*k.Written/k.BytesPerToken)) > math.Log(mostApart):
		k.WrittenDoubt = "it is too far from the model's size to be its KV"
	case k.Source == KVFromServer && isBelow(*k.Written, k.BytesPerToken):
		k.WrittenDoubt = "that may be only a part of the KV"
	default:
		k.IsUnchecked = k.Source == ""
		k.use(*k.Written, KVWritten)
	}
	return k
}

func isBelow(size, other float64) bool { return size < (1-sameSize)*other }

func isNear(size, other float64) bool { return math.Abs(size-other) <= sameSize*other }

func (k *KVSize) use(bytes float64, source KVSource) {
	k.BytesPerToken = bytes
	k.Source = source
}

func writtenPerToken(stored *rundir.Stored, isFine bool) *float64 {
	if isFine {
		return ratio(stored.WrittenBytes, stored.Tokens)
	}
	return ratio(stored.WrittenBytes, stored.ChunkTokens)
}

// doubtOfWrites says why the bytes written are not those that storing the sessions took, or returns "".
func doubtOfWrites(stored *rundir.Stored, perToken *float64) string {
	switch {
	case perToken == nil:
		return "the cache had every session already, or they are shorter than a chunk"
	case stored.MaybeFewer:
		return "the cache may have had some sessions already, and its replies do not say"
	case stored.IsNoise || *perToken < leastTokenBytes:
		return "too little was written to be KV"
	case stored.StrayBytes > sameSize/2*stored.WrittenBytes:
		return "something else was writing too"
	case stored.Unfinished:
		return "the writing did not end"
	}
	return ""
}

// addStored keeps the latest populating that can tell a size, since a later round may find everything stored.
// A growing working set keeps the first, since a tier that has filled up may refuse what it is given.
func (s *stockLog) addStored(stored *rundir.Stored, settings *scenario.Target) {
	hasSize := s.stored != nil && doubtOfWrites(s.stored, writtenPerToken(s.stored, false)) == ""
	if hasSize && settings.SizesWorkingSet() {
		return
	}
	if stored != nil && (s.stored == nil || doubtOfWrites(stored, writtenPerToken(stored, false)) == "") {
		s.stored = stored
	}
}

// KVSize returns the size that the target's levels were judged by, or else the one that is stated, or nil.
func (t *Target) KVSize() *KVSize {
	for _, l := range t.Levels {
		if l.Cache.KVSize != nil {
			return l.Cache.KVSize
		}
	}
	if k := sizeOfKV(t.Settings, &t.Found, nil, false); k.BytesPerToken > 0 {
		return &k
	}
	return nil
}

// isFine reports whether the cache supplied more than whole chunks, so that it must have stored more too.
func (a *cacheAnalyzer) isFine(g *Group) bool {
	return a.externalTokens(g) > float64(a.all.cacheable) && a.all.cacheable > 0
}

func (a *cacheAnalyzer) kvSize(g *Group) KVSize {
	size := sizeOfKV(g.settings, g.found, g.stored, a.isFine(g))
	if size.Source == KVWritten {
		a.checkWritten(g, &size)
	}
	return size
}

// judgeStatedSize holds what the user said of the KV size against what was measured.
func (p proof) judgeStatedSize(size KVSize) {
	model := p.group.found.System.Model
	var measured KVSize
	switch {
	case size.Doubt != "":
		return // KVSizeUncertain speaks of both sizes
	case size.Written != nil && size.WrittenDoubt == "":
		measured.use(*size.Written, KVWritten)
	case size.Server == nil:
		return
	case size.Source == KVGiven && *size.Server < size.BytesPerToken:
		return // the server's may be one GPU's share
	default:
		measured.use(*size.Server, KVFromServer)
	}
	switch {
	case model.KVBytesPerToken == 0 || isNear(measured.BytesPerToken, model.KVBytesPerToken):
	case size.Source == KVGiven && measured.Source == KVWritten && measured.BytesPerToken < size.BytesPerToken:
		p.notes.warn(KVSizeDiffers, "only %s a token was written while populating, and the proof goes by the %s of "+
			"--kv-bytes-per-token; either that is too high, or only a part of the KV reached the storage",
			units.Size(measured.BytesPerToken), units.Size(model.KVBytesPerToken))
	case size.Source == KVGiven && measured.Source == KVWritten:
		p.notes.warn(KVSizeDiffers, "%s a token was written while populating, but the proof goes by the %s of "+
			"--kv-bytes-per-token; either that is too low, or something else was writing to the storage",
			units.Size(measured.BytesPerToken), units.Size(model.KVBytesPerToken))
	case size.Source == KVGiven:
		p.notes.warn(KVSizeDiffers, "the KV takes %s, but the proof goes by the %s of --kv-bytes-per-token; "+
			"correct that, or drop it to use the measurement", measured, units.Size(model.KVBytesPerToken))
	case model.KVDoubt == "":
		caveat := ""
		if measured.Source == KVWritten && measured.BytesPerToken > model.KVBytesPerToken {
			caveat = " (too high if something else was writing)"
		}
		p.notes.warn(KVSizeDiffers, "the KV takes %s%s, and the proof goes by that, not by the %s of config.json. "+
			"MBU and --session-bytes still use the latter; --kv-bytes-per-token sets all three",
			measured, caveat, units.Size(model.KVBytesPerToken))
	}
}
