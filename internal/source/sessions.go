package source

import (
	"context"
	"fmt"
	"math"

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
		Uses:     []scenario.Key{"access", "zipf", "hit_ratio", "read_shift"},
	},
	askedFor: (*scenario.Target).UsesSessions,
	check: func(r scenario.Rules) {
		r.Exclude("prefix_tokens", "sessions", "session_bytes", "session_set")
		r.Need(r.Access == scenario.Zipf, "--access zipf", "zipf")
		r.Need(len(r.URLs) > 1, "a second --url", "read_shift")
		r.Need(r.KnowsKVSize(), "--kv-bytes-per-token or --model-config", "session_bytes")
	},
	open: openSessions,
}

// sessions reads long prompts that were stored before the load.
type sessions struct {
	generated
	count int
	// named is the set that --session-set names, once it exists.
	named *rundir.NamedSet
	// set is what the prompts are made of. Prepare sets it.
	set workload.Sessions
}

// openSessions settles how many sessions there are and how long they are, from
// the settings, the bytes of KV or the named set.
func openSessions(b base) (Source, error) {
	t := b.settings
	s := &sessions{generated: generated{b}, count: t.Sessions}
	settle := s.countBytes
	if t.SessionSet != "" {
		settle = s.adoptNamedSet
	}
	if err := settle(); err != nil {
		return nil, err
	}
	return s, s.checkFit(t.ContextLimit)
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

func (s *sessions) Traffic() load.Traffic {
	traffic := load.Traffic{Fragile: true}
	if s.settings.Access == scenario.InOrder {
		traffic.Pass = s.count
	}
	if s.settings.HitRatio == 1 {
		traffic.Distinct = traffic.Pass
	}
	return traffic
}

func (s *sessions) Describe(contextLimit int) ([]string, error) {
	lines, err := s.generated.Describe(contextLimit)
	t := s.settings
	size := fmt.Sprintf("sessions: %d", s.count)
	if perToken := s.system.KVBytesPerToken; perToken > 0 {
		bytes := perToken * float64(s.count) * float64(lengths.Longest(s.inputs))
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

// Learn fixes the text of the sessions. Without a name they belong to the run,
// and are the same for every target with the same tokenizer. Each point of a matrix
// has its own, so that it finds nothing that an earlier one left in a cache.
func (s *sessions) Learn(ctx context.Context, server Server, found *rundir.Target) error {
	if err := s.generated.Learn(ctx, server, found); err != nil || found.Sessions != nil {
		return err
	}
	found.Sessions = &rundir.SessionSet{
		Generator:  rundir.Generator,
		Salt:       s.opener.Salt(),
		Seed:       s.opener.Seed,
		Count:      s.count,
		Vocabulary: found.Vocabulary,
	}
	if s.settings.SessionSet != "" {
		return s.useNamedSet(found)
	}
	if index := s.settings.Point.Index; index > 0 {
		found.Sessions.Name = fmt.Sprintf("point %d/", index)
	}
	return nil
}

func (s *sessions) Prepare(found *rundir.Target) error {
	if err := s.generated.Prepare(found); err != nil {
		return err
	}
	corpus, err := s.opener.corpus(found.Sessions.Vocabulary, found.Sessions.Salt)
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
			return p.Source()
		},
		Stored: s.markPopulated,
	}
}

// Jobs gives the warm-up new prompts, so that it touches no session.
func (s *sessions) Jobs(o Order) (Jobs, error) {
	t := s.settings
	p := s.prompts(o)
	p.Sessions = s.set
	p.Sessions.Random = t.Access != scenario.InOrder
	p.Sessions.MissRatio = 1 - t.HitRatio
	if t.Access == scenario.Zipf {
		p.Sessions.Zipf = t.Zipf
	}
	return Jobs{Measured: p.Source(), Warmup: s.prompts(o.forWarmup()).Source()}, nil
}
