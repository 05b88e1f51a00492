package shard

import (
	"context"
	"encoding/json"
	"time"
)

// Share gives every shard the leader's value. Each step's name may be used only once in a run.
func Share[T any](ctx context.Context, g *Group, step string, value *T) error {
	if g.isAlone() {
		return nil
	}
	if g.Leads() {
		body, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return g.send(signal{Step: step, Body: body})
	}
	fromLeader, err := g.await(ctx, step)
	if err != nil {
		return err
	}
	return json.Unmarshal(fromLeader[0].Body, value)
}

// Follow holds the others until the leader has come this far.
func (g *Group) Follow(ctx context.Context, step string) error {
	return Share(ctx, g, step, new(struct{}))
}

// Gather holds the leader until all the others have come this far.
func (g *Group) Gather(ctx context.Context, step string) error {
	_, err := g.gather(ctx, step)
	return err
}

// gather is Gather, but also returns the others' signals to the leader.
func (g *Group) gather(ctx context.Context, step string) ([]*signal, error) {
	if g.isAlone() {
		return nil, nil
	}
	if g.Leads() {
		return g.await(ctx, step)
	}
	return nil, g.send(signal{Step: step})
}

// A Start is the moment at which all shards begin a cell, on this one's clock.
type Start struct {
	At time.Time
	// Origin is the leader's start of the run, so that all records share one time line.
	Origin time.Time
	// Late is how long after At this shard learned of it.
	Late time.Duration
	// Skew is how far this clock is ahead of the leader's, or 0 if they could be the same.
	Skew time.Duration
}

// An order is the leader's signal that says when to start.
type order struct {
	// Given is when the leader made the order, on its own clock.
	Given time.Time `json:"given"`
	// Lead is how long after Given the start is.
	Lead time.Duration `json:"lead_ns"`
	// Offset is how long after the beginning of the run the start is.
	Offset time.Duration `json:"offset_ns"`
	// Ahead holds, for each shard after the leader, the least that its clock can be ahead.
	Ahead []time.Duration `json:"ahead_ns"`
}

// The lead must be long enough for the order to reach every shard, and short
// enough that a server does not close its idle connections meanwhile.
const (
	shortestLead = 150 * time.Millisecond
	longestLead  = 3 * time.Second
)

// Start waits until every shard is ready, and agrees on a moment just ahead.
func (g *Group) Start(ctx context.Context, step string, origin time.Time) (Start, error) {
	began := time.Now()
	if g.isAlone() {
		return Start{At: began, Origin: origin}, nil
	}
	ready, err := g.gather(ctx, step+" ready")
	if err != nil {
		return Start{}, err
	}
	var o order
	if g.Leads() {
		o = newOrder(origin, time.Since(began), ready)
	}
	if err := Share(ctx, g, step+" go", &o); err != nil {
		return Start{}, err
	}
	if g.Leads() {
		return Start{At: o.Given.Add(o.Lead), Origin: origin}, nil
	}
	return o.heardAt(time.Now(), g.Index), nil
}

// newOrder sets a start just ahead. How long the leader waited for the ready
// signals is its best guess of how long the order will take to arrive.
func newOrder(origin time.Time, waited time.Duration, ready []*signal) order {
	o := order{Given: time.Now(), Lead: min(max(waited, shortestLead), longestLead)}
	o.Offset = o.Given.Add(o.Lead).Sub(origin)
	for _, s := range ready {
		o.Ahead = append(o.Ahead, s.Wall.Sub(s.received))
	}
	return o
}

// heardAt converts an order to the clock of a shard that read it at now.
//
// A signal is never read before it is written. So the shard's ready signal gives the least
// that its clock can be ahead of the leader's, and the order gives the most. If zero lies
// between the two, the clocks are taken to agree, since NTP is finer than these bounds.
func (o order) heardAt(now time.Time, shard int) Start {
	leastAhead := o.Ahead[min(shard, len(o.Ahead))-1]
	mostAhead := now.Sub(o.Given)
	var skew time.Duration
	if leastAhead > 0 || mostAhead < 0 {
		skew = (leastAhead + mostAhead) / 2
	}
	// Counting from now rather than from Given keeps this process's monotonic clock in the result.
	sinceGiven := mostAhead - skew
	at := now.Add(o.Lead - sinceGiven)
	return Start{At: at, Origin: at.Add(-o.Offset), Late: max(now.Sub(at), 0), Skew: skew}
}
