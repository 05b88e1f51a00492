package sched

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

const room = 500

func withClerk(t *testing.T, test func(t *testing.T, c *Clerk)) {
	synctest.Test(t, func(t *testing.T) {
		c, err := NewClerk(room)
		if err != nil {
			t.Fatal(err)
		}
		test(t, c)
	})
}

func TestAClerkWaitsForABurstToEnd(t *testing.T) {
	withClerk(t, func(t *testing.T, c *Clerk) {
		var order []int
		var began time.Time
		for i := range 5 {
			time.Sleep(lull / 2)
			c.Add(func() {
				order = append(order, i)
				if i == 0 {
					began = time.Now()
				}
			})
		}
		ended := time.Now()
		c.Close()
		if !slices.Equal(order, []int{0, 1, 2, 3, 4}) || began.Sub(ended) != lull {
			t.Errorf("did %v, from %v after the burst; want all in order after %v", order, began.Sub(ended), lull)
		}
	})
}

func TestAClerkDoesNotWaitForALullThatNeverComes(t *testing.T) {
	withClerk(t, func(t *testing.T, c *Clerk) {
		var longest time.Duration
		for range 1000 {
			added := time.Now()
			c.Add(func() { longest = max(longest, time.Since(added)) })
			time.Sleep(lull / 2)
		}
		c.Close()
		if longest < patience || longest > patience+lull {
			t.Errorf("a job waited up to %v, want about %v", longest, patience)
		}
	})
}

func TestAJobThatDoesNotFitIsDoneAtOnce(t *testing.T) {
	withClerk(t, func(t *testing.T, c *Clerk) {
		for range room {
			c.Add(func() {})
		}
		isDone := false
		c.Add(func() { isDone = true })
		if !isDone {
			t.Error("the queue grew past its bound")
		}
		c.Close()
	})
}

func TestAClerkThatIsBehindDoesMoreAtATime(t *testing.T) {
	now := time.Now()
	for waited, want := range map[time.Duration]int{lull: 1, 20 * time.Millisecond: 11, time.Minute: largestBatch} {
		c := Clerk{queue: slices.Repeat([]chore{{added: now.Add(-waited)}}, 1000)}
		if batch, _ := c.next(now); len(batch) != want {
			t.Errorf("after %v it takes %d jobs, want %d", waited, len(batch), want)
		}
	}
}
