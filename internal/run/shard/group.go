package shard

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/sched"
	"loadgen/pkg/workload"
)

// signalsFile is where a shard speaks. It is only ever appended to: a network
// file system shows new bytes in a known file sooner than it shows a new file.
const signalsFile = "signals.jsonl"

// A signal is one line of it. One with no step is a heartbeat.
type signal struct {
	Step  string          `json:"step,omitempty"`
	Wall  time.Time       `json:"wall"`
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`

	heard time.Time
}

const (
	leaving   = "leaving"
	pollEvery = 5 * time.Millisecond
)

// A Group is this process's link to the other shards. The first shard leads: it
// listens to all the others, and they to it. In a Group of one, every meeting
// is over at once.
type Group struct {
	workload.Shard
	opts Options

	mu    sync.Mutex
	out   *os.File
	peers []*peer
	stop  context.CancelFunc
	beats sync.WaitGroup
}

// Options says where shards meet and how long they wait.
type Options struct {
	Dir string
	// Silence is how long a shard may say nothing, and Arrival how long it may take to appear.
	Silence, Arrival time.Duration
	// Lost is told when another shard has failed or fallen silent.
	Lost func(error)
}

type peer struct {
	index int
	log   rundir.Tail[signal]
	said  map[string]*signal
	heard time.Time // at first, when we began to listen
	seen  bool
}

// Join starts speaking and listening. The shard's folder must exist.
func Join(s workload.Shard, opts Options) (*Group, error) {
	g := &Group{Shard: s, opts: opts}
	if s.Count <= 1 {
		return g, nil
	}
	path := func(index int) string { return filepath.Join(rundir.ShardDir(opts.Dir, index), signalsFile) }
	var err error
	if g.out, err = os.OpenFile(path(s.Index), os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_EXCL, 0o666); errors.Is(err, fs.ErrExist) {
		// The others would take what an earlier try said for news.
		return nil, exit.Errorf(exit.BadInput, "shard %d has been started in %s before; give every try a new --out", s.Index, opts.Dir)
	} else if err != nil {
		return nil, err
	}
	for i := range s.Count {
		if (i == 0) != g.Leads() {
			g.peers = append(g.peers, &peer{index: i, log: rundir.Tail[signal]{Path: path(i)}, said: map[string]*signal{}, heard: time.Now()})
		}
	}
	var ctx context.Context
	ctx, g.stop = context.WithCancel(context.Background())
	g.beats.Go(func() { g.beat(ctx) })
	return g, nil
}

// Leads reports whether this shard does what is done only once.
func (g *Group) Leads() bool { return g.Index == 0 }

func (g *Group) beat(ctx context.Context) {
	for again := true; again; again = sched.Sleep(ctx, min(time.Second, g.opts.Silence/5)) {
		err := g.say(signal{})
		if err == nil {
			_, err = g.listen("")
		}
		if err != nil {
			g.opts.Lost(err)
		}
	}
}

func (g *Group) say(s signal) error {
	s.Wall = time.Now()
	line, err := json.Marshal(s)
	if err == nil {
		_, err = g.out.Write(append(line, '\n'))
	}
	if err == nil {
		_ = g.out.Sync() // sends it on its way over a network file system
	}
	return err
}

// listen reads what is new, and returns what the peers said of a step once all have.
func (g *Group) listen(step string) (said []*signal, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.peers {
		err := p.log.Read(func(s *signal) {
			s.heard = time.Now()
			p.said[s.Step], p.heard, p.seen = s, s.heard, true
		})
		left, silence := p.said[leaving], time.Since(p.heard)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot hear shard %d: %w", p.index, err)
		case step != "" && p.said[step] != nil:
			said = append(said, p.said[step])
		case left != nil && left.Error != "":
			return nil, fmt.Errorf("shard %d stopped: %s", p.index, left.Error)
		case left != nil && step != "":
			return nil, fmt.Errorf("shard %d finished before the others; give every shard the same flags", p.index)
		case left != nil:
		case !p.seen && silence > g.opts.Arrival:
			return nil, fmt.Errorf("shard %d of %d did not appear in %s within %v; start all shards together with one shared --out, or raise --shard-timeout",
				p.index, g.Count, g.opts.Dir, g.opts.Arrival)
		case p.seen && silence > g.opts.Silence:
			return nil, fmt.Errorf("shard %d has been silent for %v, so it is dead or cut off from %s; finished levels are kept for loadgen merge",
				p.index, g.opts.Silence, g.opts.Dir)
		}
	}
	if len(said) < len(g.peers) {
		return nil, nil
	}
	return said, nil
}

func (g *Group) await(ctx context.Context, step string) ([]*signal, error) {
	for began := time.Now(); ; {
		if said, err := g.listen(step); said != nil || err != nil {
			return said, err
		}
		// A long wait is for a hook or for populating, and needs no hurry.
		if !sched.Sleep(ctx, min(max(time.Since(began)/100, pollEvery), 10*pollEvery)) {
			return nil, context.Cause(ctx)
		}
	}
}

// Leave tells the others that this shard is done, or why it stops. The leader
// leaves last, so that once it has exited all files are ready to merge.
func (g *Group) Leave(ctx context.Context, cause string) (err error) {
	if g.out == nil {
		return nil
	}
	if g.Leads() && cause == "" {
		_, err = g.await(ctx, leaving)
	}
	g.stop()
	g.beats.Wait()
	_ = g.say(signal{Step: leaving, Error: cause})
	_ = g.out.Close()
	return err
}
