package workload

// A Class is one kind of traffic in a level that has several.
type Class struct {
	// Name goes into the records of its requests.
	Name string
	// Share is its part of the requests, as a weight beside those of the others. A lone class needs none.
	Share float64
	// Senders, EndpointShift and Affinity replace those of the level's [Options].
	Senders       []Sender
	EndpointShift int
	Affinity      Affinity
	// Source and WarmupSource are asked for the class's own indices, which count from 0.
	Source, WarmupSource Source
	// Turns returns how many requests a job of either source has. If it is nil, each has one.
	Turns func(index int) int
}

// Classes divide a level's requests by their shares. Each gets its jobs as evenly spread as whole
// jobs allow, so that any stretch of the level has the same mix. A conversation counts by its requests.
type Classes []*Class

// Apply fills in the senders and the sources of a level, whose Pacer and Shard must be set.
// The level has a WarmupSource only if every class has one.
func (all Classes) Apply(opts *Options) {
	opts.Senders = all[0].Senders
	opts.Source = all.source(opts, func(c *Class) Source { return c.Source })
	opts.WarmupSource = all.source(opts, func(c *Class) Source { return c.WarmupSource })
}

// Turns returns a function that says how many requests each job of an open loop has.
func (all Classes) Turns() func(index int) int {
	d := newDealer(all, lanes{})
	return func(index int) int {
		class, own := d.deal(index)
		return class.turns(own)
	}
}

func (all Classes) source(opts *Options, of func(*Class) Source) Source {
	for _, c := range all {
		if of(c) == nil {
			return nil
		}
	}
	d := newDealer(all, lanesOf(opts))
	return func(index int) Job {
		class, own := d.deal(index)
		job := of(class)(own)
		if job == nil {
			return nil
		}
		return func(reply string) Step {
			step := job(reply)
			step.origin = origin{class, own}
			return step
		}
	}
}

func (c *Class) turns(index int) int {
	if c.Turns == nil {
		return 1
	}
	return max(c.Turns(index), 1)
}

// An origin is the class that a job is of, and its index there. The zero origin is none.
type origin struct {
	class *Class
	index int
}

func (t *task) origin() origin {
	if t.tree != nil {
		return t.tree.origin
	}
	return t.step.origin
}

// lanes are the slots of a closed loop that one shard has. The zero lanes are all indices.
type lanes struct {
	slots int
	Shard
}

// lanesOf gives a shard a deal of its own if its jobs go at their own pace, so that each has the whole mix.
func lanesOf(opts *Options) lanes {
	if opts.Shard.Count <= 1 {
		return lanes{}
	}
	switch pacer := opts.Pacer.(type) {
	case Slots:
		return lanes{slots: int(pacer), Shard: opts.Shard}
	case Timetable:
		return lanes{slots: opts.Shard.Count, Shard: opts.Shard}
	}
	return lanes{}
}

// index returns the n-th of the indices that these lanes have, and place is its inverse.
func (l lanes) index(n int) int {
	if l.slots == 0 {
		return n
	}
	own := l.Share(l.slots)
	return n/own*l.slots + n%own*l.Count + l.Index
}

func (l lanes) place(index int) int {
	if l.slots == 0 {
		return index
	}
	return index/l.slots*l.Share(l.slots) + index%l.slots/l.Count
}

// A dealer gives each job to the class that is furthest behind its share. It is quick for rising indices.
type dealer struct {
	classes Classes
	lanes   lanes
	hands   []hand
	dealt   int
	last    origin
}

// A hand is what one class has been dealt.
type hand struct {
	jobs, requests int
	// next is how many requests its next job has.
	next int
}

func newDealer(classes Classes, own lanes) *dealer { return &dealer{classes: classes, lanes: own} }

// deal returns the class of a level's job, and the job's index within that class.
func (d *dealer) deal(index int) (*Class, int) {
	place := d.lanes.place(index)
	if d.hands == nil || place < d.dealt-1 {
		d.dealt = 0
		d.hands = make([]hand, len(d.classes))
		for i, c := range d.classes {
			d.hands[i].next = c.turns(d.lanes.index(0))
		}
	}
	for ; d.dealt <= place; d.dealt++ {
		i := d.furthestBehind()
		h := &d.hands[i]
		d.last = origin{d.classes[i], d.lanes.index(h.jobs)}
		h.jobs++
		h.requests += h.next
		h.next = d.classes[i].turns(d.lanes.index(h.jobs))
	}
	return d.last.class, d.last.index
}

// furthestBehind returns the class whose next job would be due first, if each sent at an even rate. A job
// counts at its middle. Shards count it at other places, so that their roundings cancel.
func (d *dealer) furthestBehind() (first int) {
	place := (float64(d.lanes.Index) + 0.5) / float64(max(d.lanes.Count, 1))
	var earliest float64
	for i, h := range d.hands {
		due := (float64(h.requests) + place*float64(h.next)) / d.classes[i].Share
		if i == 0 || due < earliest {
			first = i
			earliest = due
		}
		place = 1 - place
	}
	return first
}

// destination returns the sender of a task's request, and the index of its endpoint.
func (l *level) destination(t *task) (Sender, int) {
	senders, affinity, shift := l.Senders, t.index, l.EndpointShift
	if from := t.origin(); from.class != nil {
		// By the level's index, two classes in turn would each have one of two endpoints to itself.
		senders, affinity, shift = from.class.Senders, from.index, from.class.EndpointShift
	}
	if t.step.Session != nil {
		affinity = *t.step.Session
	}
	endpoint := (affinity + shift) % len(senders)
	return senders[endpoint], endpoint
}
