package load

import (
	"fmt"
	"math"
	"strings"
	"time"

	"loadgen/internal/scenario"
)

// staged is one open loop whose rate steps or ramps, with nothing drained in between.
var staged = &Shape{
	Mode: "stages",
	Usage: scenario.Usage{
		ChosenBy: "stages",
		Uses:     []scenario.Key{"arrival", "max_concurrency", "burstiness"},
		Refuses:  []scenario.Key{"requests", "duration", "search"},
	},
	Dial:   stagesDial,
	Words:  Words{Name: "stages", Short: "stages", Axis: "mean offered rate (requests/s)"},
	Traits: Traits{Scheduled: true, Staged: true},
	Check:  openLoop.Check,
	Measure: func(_ *scenario.Target, level Level, _ Traffic) scenario.Limit {
		return scenario.Limit{Duration: level.Schedule().Length()}
	},
	Warmup:      warmStages,
	Connections: func(level Level) int { return openLoop.Connections(Level{Rate: level.Schedule().Peak()}) },
	Pace:        paceStages,
}

// stagesDial stands at the mean rate, which orders levels. It is the stages themselves that tell them apart.
var stagesDial = &Dial{
	Key:    "stages",
	Values: func(t *scenario.Target) []float64 { return []float64{meanRate(t.Stages)} },
	get:    func(l Level) float64 { return meanRate(l.Schedule()) },
	set:    func(*Level, float64) {},
}

func meanRate(stages scenario.Stages) float64 {
	if len(stages) == 0 {
		return 0
	}
	return stages.Requests() / stages.Length().Seconds()
}

// Schedule returns the level's stages, or nil if it has none that can be read.
func (l Level) Schedule() scenario.Stages {
	if l.Stages == "" {
		return nil
	}
	stages, _ := scenario.ParseStages(l.Stages) // only a damaged log has any others
	return stages
}

// stagesLabel shortens a list that would not fit in a table.
func (l Level) stagesLabel() string {
	const longest = 48
	items := strings.Split(l.Stages, ",")
	if len(l.Stages) <= longest || len(items) <= 3 {
		return l.Stages
	}
	return fmt.Sprintf("%s,%s and %d more", items[0], items[1], len(items)-2)
}

// warmStages runs at the first rate. So stages that begin at 0 meet an idle server.
func warmStages(t *scenario.Target, level Level, traffic Traffic) Warmup {
	if level.Schedule()[0].From == 0 {
		return Warmup{}
	}
	return warmOpenLoop(t, level, traffic)
}

func paceStages(t *scenario.Target, level Level, driver Driver) {
	stages := level.Schedule()
	oneTurn := func(int) int { return 1 }
	warmup := exactArrivals(stages[0].From, stages[0].Requests(), driver.Arrivals(t.GapShape()), oneTurn)
	measured := &stagedArrivals{stages: stages, random: driver.Arrivals(t.GapShape())}
	driver.Timetable(measured.at, warmup)
}

// stagedArrivals are the times of a staged level's requests. As in an open loop, random gaps are
// stretched a block at a time, here so that each stage holds exactly its count.
type stagedArrivals struct {
	stages scenario.Stages
	// random has gaps with a mean of one second.
	random Times

	// times holds the latest block, which begins with request first.
	times []time.Duration
	first int
	// stage is the one that the next block is taken from. It begins at start, and has had so many requests.
	stage, placed int
	start         time.Duration
}

// never is the time of the requests after a last rate of 0. The level ends while it waits for them.
const never = time.Duration(math.MaxInt64 / 4)

// at has to be called with rising indices.
func (a *stagedArrivals) at(index int) (time.Duration, bool) {
	for index >= a.first+len(a.times) {
		a.first += len(a.times)
		a.times = a.times[:0]
		stage, count := a.current()
		if a.stage >= len(a.stages) && stage.From == 0 {
			return never, true
		}
		a.placeBlock(stage, count)
		if a.placed == count {
			a.stage++
			a.placed = 0
			a.start += stage.Length
		}
	}
	return a.times[index-a.first], true
}

// current returns the stage that is being placed. After the last, load goes on at its final rate.
func (a *stagedArrivals) current() (stage scenario.Stage, count int) {
	if a.stage < len(a.stages) {
		return a.stages[a.stage], a.stages.Count(a.stage)
	}
	rate := a.stages[len(a.stages)-1].To
	if rate == 0 {
		return scenario.Stage{}, 0
	}
	const block = 64
	return scenario.Stage{From: rate, To: rate, Length: time.Duration(block / rate * float64(time.Second))}, block
}

func (a *stagedArrivals) placeBlock(stage scenario.Stage, count int) {
	size := min(count-a.placed, largestBlock)
	if size == 0 {
		return
	}
	// The first gap is split between the block's ends, so that even arrivals keep clear of a stage's bounds.
	edge := gapAfter(a.random, a.first)
	offsets := make([]float64, size)
	offsets[0] = edge / 2
	for i := 1; i < size; i++ {
		offsets[i] = offsets[i-1] + gapAfter(a.random, a.first+i)
	}
	stretch := float64(size) / (offsets[size-1] + edge/2)
	for _, offset := range offsets {
		done := (float64(a.placed) + offset*stretch) / float64(count)
		a.times = append(a.times, a.start+timeOfShare(stage, done))
	}
	a.placed += size
}

// timeOfShare returns when a stage has made a share of its requests. With x as the share of its time,
// that solves from·x + (to − from)·x²/2 = share·mean.
func timeOfShare(s scenario.Stage, share float64) time.Duration {
	made := share * s.Mean()
	x := 2 * made / (s.From + math.Sqrt(max(s.From*s.From+2*(s.To-s.From)*made, 0)))
	// The margin keeps rounding from moving a request into another stage.
	const margin = time.Microsecond
	return min(max(time.Duration(x*float64(s.Length)), margin), s.Length-margin)
}
