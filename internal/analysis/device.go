package analysis

import (
	"slices"
	"strings"
	"time"

	"loadgen/internal/rundir"
)

// Device is what the named storage read and wrote during a level.
type Device struct {
	Names []string `json:"names"`
	// Proof is nil for a run of the first release.
	Proof     *DeviceProof `json:"proof"`
	ReadBytes float64      `json:"read_bytes"`
	// ExpectedBytes is the KV of the tokens that came from outside the GPU.
	ExpectedBytes *float64 `json:"expected_bytes"`
	// Bandwidth is the mean while they were busy. It and Peak are nil if the readings were too coarse.
	Peak      *float64 `json:"peak_bytes_per_s"`
	Bandwidth *float64 `json:"busy_bytes_per_s"`

	// WrittenBytes is what was written during the repeats. StoredBytes is what populating had written for
	// the sessions that they read, counting each once a repeat. WrittenPerRead is their sum over ReadBytes.
	WrittenBytes   *float64 `json:"written_bytes"`
	StoredBytes    *float64 `json:"stored_bytes"`
	WrittenPerRead *float64 `json:"written_per_read"`

	busy      time.Duration
	busyBytes float64
	sighting  sighting
}

// WrittenPerRead is the write side of a cache. It is 1 if each session is stored once, whole, and read once.
var WrittenPerRead = &Figure{
	Name: "written_per_read", Label: "bytes written per byte read", Unit: Plain,
	In: Exports, basis: onStorageBytes,
	value: func(s *Stats) *float64 { return valueOr(s.Cache.Device, Device{}).WrittenPerRead },
}

// A Strength is how much it proves that some counters moved.
type Strength string

// The strengths.
const (
	Strong Strength = "strong"
	Medium Strength = "medium"
	Weak   Strength = "weak"
)

// A DeviceProof says what was counted, and what that leaves open.
type DeviceProof struct {
	Counters []rundir.Counter `json:"counters"`
	Strength Strength         `json:"strength"`
	Limit    string           `json:"caveat"`
}

// Names joins the names of the counters.
func (p *DeviceProof) Names(separator string) string {
	var names []string
	for _, c := range p.Counters {
		names = append(names, c.Name)
	}
	return strings.Join(names, separator)
}

// proofs has each kind of counter, the weakest first.
var proofs = []struct {
	kind     rundir.CounterKind
	strength Strength
	limit    string
}{
	{rundir.NetworkCounter, Weak, "an interface counts all traffic, loadgen's own included"},
	{rundir.RDMACounter, Weak, "a port counts all RDMA traffic, that between GPUs included"},
	{rundir.MetricCounter, Medium, "a series is taken at its word"},
	{rundir.BufferedLoopCounter, Medium, "a loop device without direct I/O may read its file from the page cache"},
	{rundir.NFSCounter, Medium, "the NFS server may have answered from its memory"},
	{rundir.LustreCounter, Medium, "Lustre's servers may have answered from their memory"},
	{rundir.BlockCounter, Strong, "a block device counts every reader on its machine"},
}

// proofOf returns the proof of the weakest among some counters, or nil if there are none.
func proofOf(counters []rundir.Counter) *DeviceProof {
	for _, p := range proofs {
		if slices.ContainsFunc(counters, func(c rundir.Counter) bool { return c.Kind == p.kind }) {
			return &DeviceProof{Counters: counters, Strength: p.strength, Limit: p.limit}
		}
	}
	return nil
}

// externalTokens returns the tokens that came from outside the GPU, by the best account that there is.
func (a *cacheAnalyzer) externalTokens(g *Group) float64 {
	if tokens, counted := g.server().External(); counted {
		return tokens
	}
	if a.all.unreported == 0 {
		return float64(a.all.cached)
	}
	return float64(a.all.cacheable)
}

// expectedBytes returns what the device would have read, had it supplied every
// token that came from outside the GPU.
func (a *cacheAnalyzer) expectedBytes(g *Group) (bytes float64, known bool) {
	perToken := a.kvSize(g).BytesPerToken
	return a.externalTokens(g) * perToken, perToken > 0
}

// storedBytes returns what populating wrote for the sessions that a group read, or nil if that is unknown.
func (a *cacheAnalyzer) storedBytes(g *Group) *float64 {
	if len(a.sessions) == 0 {
		return new(0.0)
	}
	perToken := a.kvSize(g).Written
	if perToken == nil || doubtOfWrites(g.stored, perToken) != "" {
		return nil
	}
	tokens := 0
	isFine := a.isFine(g)
	for _, use := range a.sessions {
		if isFine {
			tokens += use.prompt
		} else {
			tokens += use.cacheable
		}
	}
	return new(*perToken * float64(tokens))
}

func (a *cacheAnalyzer) contributeDevice(g *Group, c *Cache) {
	// A later repeat does not lift the doubt of an earlier one.
	isOpen := c.KVSize != nil && c.KVSize.Doubt != ""
	usesSize := g.settings.UsesSessions() || len(g.settings.Devices) > 0
	if size := a.kvSize(g); size.BytesPerToken > 0 && usesSize && !isOpen {
		c.KVSize = &size
	}
	if g.evidence == nil || g.evidence.Device == nil {
		return
	}
	seen := g.evidence.Device
	if c.Device == nil {
		c.Device = &Device{
			Names: seen.Names, Proof: proofOf(seen.Counters), WrittenBytes: new(0.0), StoredBytes: new(0.0),
		}
	}
	d := c.Device
	d.Proof.weakenBy(c.KVSize)
	d.ReadBytes += seen.ReadBytes
	d.Peak = new(max(valueOr(d.Peak, 0), seen.Peak))
	d.busy += seen.Busy
	d.busyBytes += seen.BusyBytes
	d.Bandwidth = ratio(d.busyBytes, d.busy.Seconds())
	d.sighting.add(sightingOf(g))
	if d.sighting.isCoarse {
		d.Peak, d.Bandwidth = nil, nil
	}
	if bytes, known := a.expectedBytes(g); known {
		d.ExpectedBytes = new(valueOr(d.ExpectedBytes, 0) + bytes)
	}
	d.WrittenBytes = sumOfKnown(d.WrittenBytes, seen.WrittenBytes)
	d.StoredBytes = sumOfKnown(d.StoredBytes, a.storedBytes(g))
	d.WrittenPerRead = nil
	if written := sumOfKnown(d.WrittenBytes, d.StoredBytes); written != nil {
		d.WrittenPerRead = ratio(*written, d.ReadBytes)
	}
}

// sumOfKnown returns nil unless both are known.
func sumOfKnown(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
