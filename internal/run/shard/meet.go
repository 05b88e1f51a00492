package shard

import (
	"context"
	"encoding/json"
	"time"
)

// Share gives every shard the leader's value. A step's name is used once.
func Share[T any](ctx context.Context, g *Group, step string, value *T) error {
	switch {
	case g.out == nil:
		return nil
	case g.Leads():
		body, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return g.say(signal{Step: step, Body: body})
	}
	said, err := g.await(ctx, step)
	if err != nil {
		return err
	}
	return json.Unmarshal(said[0].Body, value)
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

func (g *Group) gather(ctx context.Context, step string) ([]*signal, error) {
	switch {
	case g.out == nil:
		return nil, nil
	case g.Leads():
		return g.await(ctx, step)
	}
	return nil, g.say(signal{Step: step})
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

// An order is the leader's word to start.
type order struct {
	Given  time.Time     `json:"given"`
	Lead   time.Duration `json:"lead_ns"`
	Offset time.Duration `json:"offset_ns"` // of the start, from the run's
	// Ahead holds, for each other shard, the least that its clock can be ahead.
	Ahead []time.Duration `json:"ahead_ns"`
}

// The lead must outlast a signal's trip, but not a server's idle connections.
const (
	shortestLead = 150 * time.Millisecond
	longestLead  = 3 * time.Second
)

// Start waits until every shard is ready, and agrees on a moment just ahead.
func (g *Group) Start(ctx context.Context, step string, origin time.Time) (Start, error) {
	began := time.Now()
	if g.out == nil {
		return Start{At: began, Origin: origin}, nil
	}
	ready, err := g.gather(ctx, step+" ready")
	if err != nil {
		return Start{}, err
	}
	o := order{Given: time.Now()}
	if g.Leads() {
		o.Lead = min(max(time.Since(began), shortestLead), longestLead)
		o.Offset = o.Given.Add(o.Lead).Sub(origin)
		for _, s := range ready {
			o.Ahead = append(o.Ahead, s.Wall.Sub(s.heard))
		}
	}
	if err := Share(ctx, g, step+" go", &o); err != nil {
		return Start{}, err
	}
	if g.Leads() {
		return Start{At: o.Given.Add(o.Lead), Origin: origin}, nil
	}
	return o.heardAt(time.Now(), g.Index), nil
}

// heardAt reads an order on another shard's clock. A signal is never heard
// before it is written, which bounds the skew from both sides. Clocks that
// could agree are trusted, since NTP is finer than those bounds.
func (o order) heardAt(now time.Time, shard int) (s Start) {
	most := now.Sub(o.Given)
	if least := o.Ahead[min(shard, len(o.Ahead))-1]; least > 0 || most < 0 {
		s.Skew = (least + most) / 2
	}
	s.At = now.Add(o.Lead + s.Skew - most)
	s.Origin, s.Late = s.At.Add(-o.Offset), max(now.Sub(s.At), 0)
	return s
}
