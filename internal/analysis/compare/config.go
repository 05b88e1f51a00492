package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/support/safe"
)

// A ConfigDiff is how the servers of two targets differ, by their own account.
type ConfigDiff struct {
	Changes ConfigChanges `json:"changes"`
	// NotCompared lists the parts that only one side has shown, by the first name of their keys.
	NotCompared []string `json:"not_compared"`
}

// A ConfigChange is one setting that differs. A value is "" where it is not set.
type ConfigChange struct {
	Key       string `json:"key"`
	Base      string `json:"base"`
	Candidate string `json:"candidate"`
}

// ConfigChanges has the settings that both sides have first, since an upgrade adds and drops many others.
type ConfigChanges []ConfigChange

// capacityNoise is the share by which a KV cache may differ between starts. A server sizes it
// by the memory that it finds free.
const capacityNoise = 0.02

// HasConfig reports whether any of a target's servers has saved its configuration.
func HasConfig(servers []rundir.Server) bool {
	return slices.ContainsFunc(servers, func(s rundir.Server) bool { return len(s.Config) > 0 })
}

// AnyHasConfig is HasConfig for a target at any of its points.
func AnyHasConfig(points []*analysis.Target) bool {
	return slices.ContainsFunc(points, func(t *analysis.Target) bool { return HasConfig(t.Servers) })
}

// addConfig takes in the differences at one point. Of a setting that differs at several, it keeps the first.
func (c *Comparison) addConfig(diff *ConfigDiff) {
	all := c.ServerConfig
	if all == nil || diff == nil {
		c.ServerConfig = cmp.Or(all, diff)
		return
	}
	known := map[string]bool{}
	for _, change := range all.Changes {
		known[change.Key] = true
	}
	for _, change := range diff.Changes {
		if !known[change.Key] {
			all.Changes = append(all.Changes, change)
		}
	}
	all.NotCompared = append(all.NotCompared, diff.NotCompared...)
	slices.Sort(all.NotCompared)
	all.NotCompared = slices.Compact(all.NotCompared)
}

// DiffConfigs returns nil if the configuration of either side is unknown.
func DiffConfigs(base, candidate []rundir.Server) *ConfigDiff {
	if !HasConfig(base) || !HasConfig(candidate) {
		return nil
	}
	before := configOf(base)
	after := configOf(candidate)
	partsBefore := partsOf(before)
	partsAfter := partsOf(after)
	diff := &ConfigDiff{Changes: ConfigChanges{}, NotCompared: []string{}}
	var oneSided ConfigChanges
	for _, key := range slices.Sorted(maps.Keys(rundir.MergeConfigs(before, after))) {
		change := ConfigChange{Key: key, Base: before[key], Candidate: after[key]}
		switch part := partOf(key); {
		case !partsBefore[part] || !partsAfter[part]:
			diff.NotCompared = append(diff.NotCompared, part)
		case change.Base == change.Candidate:
		case change.Base == "" || change.Candidate == "":
			oneSided = append(oneSided, change)
		default:
			diff.Changes = append(diff.Changes, change)
		}
	}
	diff.Changes = append(diff.Changes, capacityChange(base, candidate)...)
	diff.Changes = append(diff.Changes, oneSided...)
	diff.NotCompared = slices.Compact(diff.NotCompared)
	return diff
}

// DiffServers is DiffConfigs with the software's name and version as one more setting.
func DiffServers(base, candidate []rundir.Server) *ConfigDiff {
	diff := DiffConfigs(base, candidate)
	hasVersions := len(base) > 0 && len(candidate) > 0 && base[0].Version != "" && candidate[0].Version != ""
	if !hasVersions || software(base) == software(candidate) {
		return diff
	}
	diff = cmp.Or(diff, &ConfigDiff{NotCompared: []string{"configuration"}})
	diff.Changes = slices.Insert(diff.Changes, 0, ConfigChange{"server", software(base), software(candidate)})
	return diff
}

func configOf(servers []rundir.Server) map[string]string {
	configs := make([]map[string]string, len(servers))
	for i, s := range servers {
		configs[i] = s.Config
	}
	return rundir.MergeConfigs(configs...)
}

func partOf(key string) string {
	part, _, _ := strings.Cut(key, ".")
	return part
}

func partsOf(config map[string]string) map[string]bool {
	parts := map[string]bool{}
	for key := range config {
		parts[partOf(key)] = true
	}
	return parts
}

// capacityChange compares KV capacity in the best unit that both sides give.
func capacityChange(base, candidate []rundir.Server) ConfigChanges {
	for _, unit := range []struct {
		key string
		of  func(rundir.Server) int
	}{
		{"kv_tokens", func(s rundir.Server) int { return s.KVTokens }},
		{"kv_blocks", func(s rundir.Server) int { return s.KVBlocks }},
	} {
		a, b := capacityOf(base, unit.of), capacityOf(candidate, unit.of)
		switch {
		case min(a, b) == 0:
		case math.Abs(float64(b)/float64(a)-1) > capacityNoise:
			return ConfigChanges{{unit.key, strconv.Itoa(a), strconv.Itoa(b)}}
		default:
			return nil
		}
	}
	return nil
}

// capacityOf returns what all servers can hold, or 0 if any does not say.
func capacityOf(servers []rundir.Server, of func(rundir.Server) int) (total int) {
	for _, s := range servers {
		if of(s) == 0 {
			return 0
		}
		total += of(s)
	}
	return total
}

// NamedChanges is how many changes a sentence names.
const NamedChanges = 5

// String names the first few changes, and counts the rest.
func (all ConfigChanges) String() string {
	var phrases []string
	for _, c := range all[:min(len(all), NamedChanges)] {
		base, candidate := c.Shown()
		phrases = append(phrases, fmt.Sprintf("%s (%s → %s)", safe.Clip(c.Key, 100), base, candidate))
	}
	if more := len(all) - NamedChanges; more > 0 {
		phrases = append(phrases, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(phrases, ", ")
}

// Shown returns the two values for people. Long ones lose their common start first, as two paths would.
func (c ConfigChange) Shown() (base, candidate string) {
	const (
		longest = 48
		context = 12
	)
	common := 0
	for common < min(len(c.Base), len(c.Candidate)) && c.Base[common] == c.Candidate[common] {
		common++
	}
	shown := func(value string) string {
		if max(len(c.Base), len(c.Candidate)) > longest && common > context {
			value = "…" + strings.ToValidUTF8(value[common-context:], "")
		}
		return cmp.Or(safe.Clip(value, longest), "unset")
	}
	return shown(c.Base), shown(c.Candidate)
}
