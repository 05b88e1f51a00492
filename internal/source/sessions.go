package source

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strconv"

	"loadgen/internal/load"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

var sessionsKind = kind{
	Usage: scenario.Usage{
		ChosenBy: "sessions",
		Uses:     []scenario.Key{"access", "zipf", "hit_ratio", "read_shift", "overlong"},
	},
	askedFor: (*scenario.Target).UsesSessions,
	check: func(r scenario.Rules) {
		checkOverlong(r)
		r.Exclude("prefix_tokens", "sessions", "session_bytes", "session_set")
		r.Need(r.Access == scenario.Zipf, "--access zipf", "zipf")
		r.Need(len(r.URLs) > 1, "a second --url", "read_shift")
		r.Need(r.KnowsKVSize(), "--kv-bytes-per-token or --model-config", "session_bytes")
	},
	repeats: always,
	open:    openSessions,
}

// sessions reads long prompts that were stored before the load.
type sessions struct {
	generated
	count int
	// family is the point of the matrix whose sessions these are.
	family int
	// named is the set that --session-set names, once it exists.
	named         *rundir.NamedSet
	hasCreatedSet bool
	// set is what the prompts are made of. Prepare sets it.
	set workload.Sessions
}

// openSessions settles how many sessions there are and how long they are, from
// the settings, the bytes of KV or the named set.
func openSessions(b base) (Source, error) {
	t := b.settings
	s := &sessions{generated: generated{base: b}, count: t.Sessions, family: b.opener.familyOf(t)}
	settle := s.countBytes
	if t.SessionSet != "" {
		settle = s.adoptNamedSet
	}
	if err := settle(); err != nil {
		return nil, err
	}
	if err := s.adoptText(); err != nil {
		return nil, err
	}
	s.quoting.longest = s.longestGenerated()
	for _, input := range s.inputs {
		least, _ := input.Bounds()
		s.warnIfUnderAChunk("a session", least, "input_tokens")
	}
	return s, s.checkFit(t.ContextLimit)
}

// familyOf returns the first point that differs from the target's only in the size of its working set.
// All such points read the start of one series of sessions, as the steps of a search do. With sets
// of their own, the earlier ones would fill a tier that never evicts, and the later ones would miss.
func (o *Opener) familyOf(t *scenario.Target) int {
	if !t.SizesWorkingSet() {
		return t.Point.Index
	}
	first, _ := o.families.get(t.Point.ApartFromSize().Identity(), func() (int, error) { return t.Point.Index, nil })
	return first
}

// countBytes sets the count from --session-bytes, if that is given. The lengths must be settled.
func (s *sessions) countBytes() error {
	if s.settings.SessionBytes == 0 {
		return nil
	}
	least, most := s.inputs[0].Bounds()
	bytesEach := s.system.KVBytesPerToken * float64(least+most) / 2
	count := math.Ceil(float64(s.settings.SessionBytes) / bytesEach)
	if count > scenario.MaxSessions {
		return exit.Errorf(exit.BadInput,
			"--session-bytes makes %.0f sessions, above the limit of %d; lower it or raise --input-tokens",
			count, scenario.MaxSessions)
	}
	s.count = int(count)
	return nil
}

func (s *sessions) Traffic(sessions int) load.Traffic {
	t := s.settings
	traffic := load.Traffic{Fragile: true, Sessions: cmp.Or(sessions, s.count)}
	if t.Access == scenario.InOrder {
		traffic.Pass = traffic.Sessions
		traffic.ReadWhole = t.SizesWorkingSet() && t.HitRatio > 0
	}
	if traffic.ReadWhole {
		// The new prompts come between the sessions.
		const rounding = 1e-6
		traffic.Pass = int(min(math.Ceil(float64(traffic.Sessions)/t.HitRatio-rounding), units.MaxCount))
	}
	if s.settings.HitRatio == 1 {
		traffic.Distinct = traffic.Pass
	}
	return traffic
}

func (s *sessions) Describe(contextLimit int) ([]string, error) {
	lines, err := s.generated.Describe(contextLimit)
	t := s.settings
	size := "sessions: " + s.describeCount()
	if perToken := s.system.KVBytesPerToken; perToken > 0 {
		bytes := perToken * float64(max(s.count, t.MostSessions)) * float64(lengths.Longest(s.inputs))
		size += fmt.Sprintf(", up to %s of KV", units.Size(bytes))
	}
	access := string(t.Access)
	if t.Access == scenario.Zipf {
		access += fmt.Sprintf(" with exponent %g", t.Zipf)
	}
	lines = append(lines, size, fmt.Sprintf("  access %s, hit ratio %g%%, read shift %d, populate %s",
		access, math.Round(t.HitRatio*1e6)/1e4, t.ReadShift, t.Populate))
	if t.SessionSet != "" {
		lines = append(lines, "  "+s.describeNamedSet())
	}
	return lines, err
}

// describeCount gives the number of sessions, or the range of a search.
func (s *sessions) describeCount() string {
	if most := s.settings.MostSessions; most > 0 {
		return fmt.Sprintf("%d-%d", s.count, most)
	}
	return strconv.Itoa(s.count)
}

// Learn fixes the text of the sessions. Without a name they belong to the run,
// and are the same for every target with the same tokenizer. Each point of a matrix
// has its own, so that it finds nothing that an earlier one left in a cache.
func (s *sessions) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := s.generated.Learn(ctx, server, found); err != nil || found.Sessions != nil {
		return err
	}
	found.Sessions = &rundir.SessionSet{
		Generator:  rundir.WordsGenerator,
		Salt:       s.opener.Salt(),
		Seed:       s.opener.Seed,
		Count:      s.count,
		Vocabulary: found.Vocabulary,
		Text:       found.Text,
	}
	if found.Text != nil {
		found.Sessions.Generator = rundir.Generator
	}
	if s.settings.SessionSet != "" {
		return s.useNamedSet(found)
	}
	if index := s.family; index > 0 {
		found.Sessions.Name = fmt.Sprintf("point %d/", index)
	}
	if s.settings.IsClass() {
		found.Sessions.Name += "class " + s.settings.Class.Name + "/"
	}
	return nil
}

func (s *sessions) Prepare(found *rundir.Target) error {
	if err := s.generated.Prepare(found); err != nil {
		return err
	}
	corpus, err := s.corpus(found.Sessions.Vocabulary, found.Sessions.Text, found.Sessions.Salt)
	s.set = workload.Sessions{Name: found.Sessions.Name, Count: s.count, Corpus: corpus, Seed: found.Sessions.Seed}
	return err
}

func (s *sessions) Stock() Stock {
	populate := s.settings.Populate
	if populate == scenario.PopulateNever || populate == scenario.PopulateAuto && s.populatedByEarlierRun() {
		return Stock{}
	}
	return Stock{
		What:     units.Plural(s.count, "session"),
		Requests: s.count,
		Inputs:   s.distinctInputs(),
		Jobs: func(name, input string) workload.Source {
			p := s.forStock(name, input)
			p.Sessions = s.set
			// A search may store more than it began with.
			p.Sessions.Count = scenario.MaxSessions
			return p.Source()
		},
		IsNew:  s.settings.SessionSet == "" || s.hasCreatedSet,
		Stored: s.markPopulated,
	}
}

// Jobs gives the warm-up new prompts, so that it touches no session.
func (s *sessions) Jobs(o Order) (Jobs, error) {
	t := s.settings
	p := s.prompts(o)
	p.Sessions = s.set
	p.Sessions.Count = cmp.Or(o.Sessions, s.count)
	p.Sessions.Random = t.Access != scenario.InOrder
	p.Sessions.MissRatio = 1 - t.HitRatio
	if t.Access == scenario.Zipf {
		p.Sessions.Zipf = t.Zipf
	}
	jobs := p.Source()
	measured := func(index int) workload.Job { return jobs(o.FirstJob + index) }
	return Jobs{Measured: measured, Warmup: s.warmupPrompts(o).Source(), Turns: p.TurnsOf}, nil
}
