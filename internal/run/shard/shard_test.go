package shard

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestDetect(t *testing.T) {
	const srun = "SLURM_PROCID=2 SLURM_NTASKS=3 SLURM_STEP_NUM_TASKS=3"
	for _, c := range []struct{ flag, env, want string }{
		{"", "", "{0 1}"},
		{"1/3", srun, "{1 3}"},
		{"", srun, "{2 3}"},
		{"3", srun, "{2 3}"},
		{"off", srun, "{0 1}"},
		{"", "SLURM_PROCID=0 SLURM_NTASKS=3", "{0 1}"}, // the batch script itself
		{"4", "JOB_COMPLETION_INDEX=3", "{3 4}"},
		{"3", "JOB_COMPLETION_INDEX=3", "names no shard"},
		{"", "JOB_COMPLETION_INDEX=1", "add --shard N"},
		{"3", "", "names no shard"},
		{"3/3", "", "names no shard"},
		{"-1/3", "", "names no shard"},
		{"0/99999", "", "at most 1024"},
	} {
		s, err := Detect(c.flag, func(name string) string {
			_, rest, _ := strings.Cut(c.env, name+"=")
			value, _, _ := strings.Cut(rest, " ")
			return value
		})
		if got := fmt.Sprint(s, err); !strings.Contains(got, c.want) {
			t.Errorf("--shard %q with %q: %s, want %s", c.flag, c.env, got, c.want)
		}
	}
}

func TestAnOrderOnAnotherClock(t *testing.T) {
	const ms = time.Millisecond
	given := time.Unix(1000, 0)
	for _, c := range []struct {
		name                string
		ahead, trip         time.Duration
		in, late, foundSkew time.Duration
	}{
		{"the same clock", 0, 4 * ms, 146 * ms, 0, 0},
		{"a slow folder", 0, 200 * ms, -50 * ms, 50 * ms, 0},
		{"a minute ahead", time.Minute, 4 * ms, 146 * ms, 0, time.Minute},
		{"a minute behind", -time.Minute, 4 * ms, 146 * ms, 0, -time.Minute},
	} {
		o := order{Given: given, Lead: 150 * ms, Offset: time.Hour, Ahead: []time.Duration{c.ahead - c.trip}}
		now := given.Add(c.ahead + c.trip)
		if s := o.heardAt(now, 1); s.At.Sub(now) != c.in || s.Late != c.late || s.Skew != c.foundSkew || s.At.Sub(s.Origin) != time.Hour {
			t.Errorf("%s: starts in %v, late %v, skew %v; want %v, %v, %v", c.name, s.At.Sub(now), s.Late, s.Skew, c.in, c.late, c.foundSkew)
		}
	}
}
