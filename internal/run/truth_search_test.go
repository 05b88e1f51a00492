package run

import (
	"fmt"
	"testing"
	"testing/synctest"

	"loadgen/internal/testkit/oracle"
)

// TestASearchFindsARateThatTheServerCanSustain has a limit so lax that only the flow shows overload.
func TestASearchFindsARateThatTheServerCanSustain(t *testing.T) {
	for number := *firstTrial; number < *firstTrial+*trials/50; number++ {
		c := newServerTrial(number)
		c.converse()
		pick(c, c.generated, c.dataset)()
		capacity := c.pace(2 * c.engine.Batch).RequestsPerSecond
		c.timeout = 1e4 * c.pace(1).Latency
		c.set("search: rate")
		c.set("rate: %.4f", capacity/8)
		c.set("duration: %.3fs", max(150/capacity, 10*c.conversation(c.pace(1).Latency).Seconds()))
		c.set("slo: ttft=%v", c.timeout)
		c.set("timeout: %v", c.timeout)
		t.Run(fmt.Sprint(number), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { c.run(t).checkSearch() })
		})
	}
}

func (a *audit) checkSearch() {
	found := a.run.Search
	if found.Best == nil {
		a.t.Fatalf("%s\n%s", found.Message, a.trial)
	}
	flatOut := oracle.Loop{Slots: 2 * a.engine.Batch, Conversations: a.conversations()}
	capacity := a.engine.Steady(flatOut).RequestsPerSecond
	offered := *found.Level.OfferedRate
	if *found.Best > 1.25*capacity || offered < (1-tolerance)*(*found.Best) {
		a.t.Errorf("%s\nIt offered %.3g/s, and the server sustains %.3g/s.\n%s",
			found.Message, offered, capacity, a.trial)
	}
}
