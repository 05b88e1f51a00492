package compare

import (
	"flag"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"

	"loadgen/internal/analysis"
)

var trials = flag.Int("trials", 200, "simulated comparisons for each row of the calibration")

// A noise draws luck with a standard deviation of about 1.
type noise struct {
	name string
	draw func(*rand.Rand) float64
	// ofLevel is the part of the variance that a level's figures share, and ofRound the part that all levels do.
	ofLevel, ofRound float64
	// flips makes each p99 jump between two values, at random.
	flips bool
}

var (
	normal   = noise{name: "normal", draw: (*rand.Rand).NormFloat64}
	flipping = noise{name: "flipping tails", draw: (*rand.Rand).NormFloat64, flips: true}
	noises   = []noise{
		normal,
		{name: "skewed", draw: func(r *rand.Rand) float64 { return r.ExpFloat64() - 1 }},
		{name: "heavy-tailed", draw: func(r *rand.Rand) float64 {
			if r.IntN(10) == 0 {
				return 3 * r.NormFloat64()
			}
			return r.NormFloat64() / 3
		}},
		{name: "correlated", draw: (*rand.Rand).NormFloat64, ofLevel: 0.5, ofRound: 0.4},
		flipping,
	}
	// figures are those that every comparison has.
	figures = analysis.FiguresIn(analysis.Comparisons)[:7]
)

// A world is a run in which every figure has the same noise.
type world struct {
	candidates, levels, repeats int
	noise                       noise
	// spread is the standard deviation of a figure's logarithm.
	spread float64
	// change returns the true change, and is nil if there is none.
	change func(candidate, level int, f *analysis.Figure) float64
}

// A series has a figure in each repeat. A shoulder is the figure without any flip.
type series struct{ values, shoulders []float64 }

// measure returns one target's values, by level and figure. The base is candidate -1.
func (w world) measure(r *rand.Rand, candidate int) [][]series {
	values := make([][]series, w.levels)
	for level := range values {
		values[level] = make([]series, len(figures))
	}
	for range w.repeats {
		ofRound := math.Sqrt(w.noise.ofRound) * w.noise.draw(r)
		for level := range values {
			shared := ofRound + math.Sqrt(w.noise.ofLevel)*w.noise.draw(r)
			for i, f := range figures {
				luck := shared + math.Sqrt(1-w.noise.ofLevel-w.noise.ofRound)*w.noise.draw(r)
				flip := 0.0
				if w.noise.flips && f.RestsOnTail() {
					luck /= 10
					flip = float64(2 * r.IntN(2))
				}
				value := 100 * math.Exp(w.spread*luck)
				if candidate >= 0 && w.change != nil {
					value *= 1 + w.change(candidate, level, f)
				}
				s := &values[level][i]
				s.values = append(s.values, value*math.Exp(w.spread*flip))
				s.shoulders = append(s.shoulders, value)
			}
		}
	}
	return values
}

// compare returns decided comparisons of each candidate with one base.
func (w world) compare(r *rand.Rand) (all []*Comparison) {
	base := w.measure(r, -1)

	for candidate := range w.candidates {
		c := new(Comparison)
		for level, values := range w.measure(r, candidate) {
			p := new(Pair)
			for i, f := range figures {
				change := newChange(f, base[level][i].values, values[i].values, 0)
				if f.RestsOnTail() {
					change.checkTail(base[level][i].shoulders, values[i].shoulders)
				}
				p.Changes = append(p.Changes, change)
			}
			c.Levels = append(c.Levels, p)
		}
		all = append(all, c)
	}
	settle(all)
	return all
}

// shareOf returns the share of seeded runs of which something holds.
func (w world) shareOf(holds func([]*Comparison) bool) float64 { return w.shareIn(*trials, holds) }

func (w world) shareIn(runs int, holds func([]*Comparison) bool) float64 {
	r := rand.New(rand.NewPCG(1, 2))
	n := 0
	for range runs {
		if holds(w.compare(r)) {
			n++
		}
	}
	return float64(n) / float64(runs)
}

func isFound(c Change) bool { return c.difference.IsFinding() }

func anyFound(all []*Comparison, matters func(Change) bool) bool {
	return slices.ContainsFunc(all, func(c *Comparison) bool {
		return slices.ContainsFunc(c.Levels, func(p *Pair) bool {
			return slices.ContainsFunc(p.Changes, func(c Change) bool { return matters(c) && isFound(c) })
		})
	})
}

func anyFigure(Change) bool { return true }

func TestEqualTargetsSeldomGetAnyVerdict(t *testing.T) {
	for _, noise := range noises {
		var shares []float64
		for _, w := range []world{
			{candidates: 1, levels: 1, repeats: 2},
			{candidates: 1, levels: 1, repeats: 3},
			{candidates: 2, levels: 3, repeats: 3},
			{candidates: 2, levels: 3, repeats: 4},
			{candidates: 1, levels: 3, repeats: 10},
			{candidates: 1, levels: 20, repeats: 3},
			{candidates: 4, levels: 5, repeats: 5},
		} {
			w.noise = noise
			// So much noise leaves no false verdict to be caught as trivial.
			w.spread = 0.2
			share := w.shareOf(func(all []*Comparison) bool { return anyFound(all, anyFigure) })
			shares = append(shares, share)
			t.Logf("%s, %d candidates, %d levels, %d repeats: a false verdict in %.1f%%",
				noise.name, w.candidates, w.levels, w.repeats, 100*share)
		}
		// One row has too few trials to be held to the limit itself.
		if mean := stat.Mean(shares, nil); mean > 0.05 || slices.Max(shares) > 0.1 {
			t.Errorf("%s: a false verdict in %.1f%% of all, want at most 5%%", noise.name, 100*mean)
		}
	}
}

func TestAFlippingTailSeldomGetsAVerdict(t *testing.T) {
	for repeats := 2; repeats <= fewestUnitsOfTail; repeats++ {
		w := world{candidates: 1, levels: 1, repeats: repeats, noise: flipping, spread: 0.2}
		share := w.shareIn(max(*trials, 1000), func(all []*Comparison) bool { return anyFound(all, anyFigure) })
		t.Logf("%d repeats: a false verdict in %.1f%%", repeats, 100*share)
		if share > 0.05 {
			t.Error("want at most 5%")
		}
	}
}

// slower is what slower storage does to the first candidate: it moves the waits and the rates, and not the gaps.
func slower(candidate, _ int, f *analysis.Figure) float64 {
	switch {
	case candidate > 0:
		return 0
	case f.Name == "ttft.p50" || f.Name == "ttft.p99":
		return 0.25
	case f.HigherIsBetter:
		return -0.2
	}
	return 0
}

func TestAQuarterMoreIsFound(t *testing.T) {
	alone := func(candidate, level int, f *analysis.Figure) float64 {
		if candidate == 0 && level == 0 && f == analysis.TTFTMedian {
			return 0.25
		}
		return 0
	}
	for _, c := range []struct {
		name  string
		world world
		want  float64
	}{
		{"storage", world{1, 1, 2, normal, 0.01, slower}, 0.95},
		{"storage", world{2, 3, 3, normal, 0.03, slower}, 0.95},
		{"storage", world{2, 3, 3, normal, 0.05, slower}, 0.8},
		{"storage", world{2, 3, 4, normal, 0.05, slower}, 0.93},
		{"storage", world{1, 3, 5, normal, 0.05, slower}, 0.98},
		{"storage", world{1, 20, 3, normal, 0.05, slower}, 0.8},
		{"one figure at one level", world{1, 3, 3, normal, 0.03, alone}, 0.8},
		{"one figure at one level", world{1, 3, 5, normal, 0.05, alone}, 0.95},
		{"one figure at one level", world{1, 20, 5, normal, 0.05, alone}, 0.75},
	} {
		w := c.world
		share := w.shareOf(func(all []*Comparison) bool { return isFound(all[0].Levels[0].Changes[0]) })
		report := t.Logf
		if share < c.want {
			report = t.Errorf
		}
		report("%s, %d candidates, %d levels, %d repeats, %g%% noise: found in %.1f%%",
			c.name, w.candidates, w.levels, w.repeats, 100*w.spread, 100*share)
	}
}

func TestAQuarterMoreIsFoundInATail(t *testing.T) {
	w := world{1, 3, 3, normal, 0.03, slower}
	if share := w.shareOf(func(all []*Comparison) bool { return isFound(all[0].Levels[0].Changes[1]) }); share < 0.95 {
		t.Errorf("found in %.1f%%, want 95%%", 100*share)
	}
}

func TestARealChangeLendsFewFalseVerdicts(t *testing.T) {
	w := world{2, 3, 5, normal, 0.05, slower}
	ofTwin := w.shareOf(func(all []*Comparison) bool { return anyFound(all[1:], anyFigure) })
	isUnchanged := func(c Change) bool { return slower(0, 0, c.Figure) == 0 }
	beside := w.shareOf(func(all []*Comparison) bool { return anyFound(all[:1], isUnchanged) })
	t.Logf("a false verdict on an equal target in %.1f%%, and on any unchanged figure of the other in %.1f%%",
		100*ofTwin, 100*beside)
	if ofTwin > 0.05 || beside > 0.1 {
		t.Error("want at most 5% and 10%")
	}
}
