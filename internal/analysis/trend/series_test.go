package trend

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"loadgen/internal/analysis"
)

// A world makes histories of five levels with 3% noise, of which some share is common to a night.
type world struct {
	nights int
	common float64
	// step makes the figures that it picks 15% worse from night 20 on.
	step func(level int, m *analysis.Figure) bool
}

func (w world) history(random *rand.Rand) (singles []*Series) {
	luck := make([]float64, w.nights)
	for night := range luck {
		luck[night] = random.NormFloat64()
	}
	for level := range 5 {
		for _, m := range analysis.FiguresIn(analysis.Trends) {
			// With fixed lengths and no price, exporter or drafts, the others are echoes or absent.
			isOfDrafts := m == analysis.DraftAcceptance || m == analysis.AcceptedLength
			if m.Echoes != nil || m.Unit == analysis.Money || m.Unit == analysis.Joules || isOfDrafts {
				continue
			}
			// Nor are there conversations or spikes.
			if m == analysis.TaskTimeMedian || m == analysis.TaskServerShare || m == analysis.HitsOfIdeal ||
				m == analysis.RecoveryTime {
				continue
			}
			s := newSeries(fmt.Sprint(level), m, usualFloor)
			for night := range w.nights {
				worse := 0.03 * (math.Sqrt(w.common)*luck[night] + math.Sqrt(1-w.common)*random.NormFloat64())
				if w.step != nil && night >= 20 && w.step(level, m) {
					worse += math.Log(1.15)
				}
				s.Values = append(s.Values, new(100*math.Exp(s.sign()*worse)))
			}
			s.replies = make([]replies, w.nights)
			singles = append(singles, s)
		}
	}
	return judge(singles)
}

// share returns the share of 1,000 seeded histories in which some series holds.
func (w world) share(t *testing.T, what string, holds func(*Series) bool) float64 {
	random := rand.New(rand.NewPCG(7, uint64(w.nights)))
	n := 0
	for range 1000 {
		if slices.ContainsFunc(w.history(random), holds) {
			n++
		}
	}
	t.Logf("%s, %d nights, common share %g: %d of 1,000", what, w.nights, w.common, n)
	return float64(n) / 1000
}

func regressed(s *Series) bool { return s.Regressed }

func everywhere(int, *analysis.Figure) bool { return true }

func TestQuietNightsRarelyFail(t *testing.T) {
	for _, w := range []world{
		{nights: 6},
		{nights: 21},
		{nights: 21, common: 0.5},
		{nights: 21, common: 1},
		{nights: 40},
	} {
		if got := w.share(t, "false alarms", regressed); got > 0.02 {
			t.Errorf("%+v: %g of quiet nights failed, want at most 1 in 50", w, got)
		}
	}
}

func TestAStepIsCaughtOnItsFirstNight(t *testing.T) {
	ttft := func(_ int, m *analysis.Figure) bool { return m.Name == analysis.TTFTMedian.Name }
	for _, c := range []struct {
		name  string
		world world
		least float64
	}{
		{"everywhere", world{21, 0, everywhere}, 0.9},
		{"everywhere", world{21, 1, everywhere}, 0.9},
		{"in TTFT", world{21, 0, ttft}, 0.9},
		{"in TTFT", world{21, 1, ttft}, 0.9},
		{"at one level", world{21, 0, func(level int, _ *analysis.Figure) bool { return level == 4 }}, 0.9},
		{
			name:  "in one figure at one level",
			world: world{21, 0, func(level int, m *analysis.Figure) bool { return level == 4 && ttft(level, m) }},
			least: 0.5,
		},
	} {
		if got := c.world.share(t, "a step "+c.name, regressed); got < c.least {
			t.Errorf("a step %s was caught in %g of histories, want at least %g", c.name, got, c.least)
		}
	}
}

func TestALastingChangeIsDatedAndBecomesTheNorm(t *testing.T) {
	dated := func(s *Series) bool {
		return s.Level == AllLevels && s.Shift != nil && s.Shift.Night == 20 && s.Shift.Worse
	}
	w := world{28, 0.5, everywhere}
	if got := w.share(t, "dated", dated); got < 0.95 {
		t.Errorf("the change was dated in %g of histories", got)
	}
	if got := w.share(t, "still failing", regressed); got > 0.05 {
		t.Errorf("eight nights on, %g of histories still fail", got)
	}
	if got := (world{23, 0.5, everywhere}).share(t, "failing on the third night", regressed); got < 0.9 {
		t.Errorf("on its third night, only %g of histories fail", got)
	}
}
