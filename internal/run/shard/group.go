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

// signalsFile is where a shard writes to the others. It is only ever appended to, because
// a network file system shows new bytes in a known file sooner than it shows a new file.
const signalsFile = "signals.jsonl"

// A signal is one line of a signalsFile. It says that the shard has reached a
// step. A signal with no step is a heartbeat.
type signal struct {
	Step string `json:"step,omitempty"`
	// Wall is when it was written, on the writer's clock.
	Wall  time.Time       `json:"wall"`
	Body  json.RawMessage `json:"body,omitempty"`
	Error string          `json:"error,omitempty"`

	// received is when it was read, on the reader's clock.
	received time.Time
}

const (
	// leavingStep is the step of a shard's last signal.
	leavingStep = "leaving"
	pollEvery   = 5 * time.Millisecond
)

// A Group is this process's link to the other shards. The first shard leads: it
// listens to all the others, and they to it. In a Group of one, every meeting
// is over at once.
type Group struct {
	workload.Shard
	opts Options

	// out is this shard's signalsFile. It is nil in a Group of one.
	out            *os.File
	stopHeartbeats context.CancelFunc
	heartbeats     sync.WaitGroup

	// mu guards the peers' fields.
	mu    sync.Mutex
	peers []*peer
}

// Options says where shards meet and how long they wait.
type Options struct {
	Dir string
	// Silence is how long a shard may say nothing, and Arrival how long it may take to appear.
	Silence, Arrival time.Duration
	// Lost is called when another shard has failed or fallen silent.
	Lost func(error)
}

// A peer is another shard whose signals this one reads.
type peer struct {
	index int
	log   rundir.Tail[signal]
	// signals holds the latest signal of each step. It is empty until the peer appears.
	signals map[string]*signal
	// silentSince is when its last signal was read, or else when this shard joined.
	silentSince time.Time
}

// Join starts to send heartbeats and to watch the other shards. This shard's folder must exist.
func Join(s workload.Shard, opts Options) (*Group, error) {
	g := &Group{Shard: s, opts: opts}
	if s.Count <= 1 {
		return g, nil
	}
	out, err := os.OpenFile(g.signalsPath(s.Index), os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		// The others would take the signals of an earlier try for new ones.
		return nil, exit.Errorf(exit.BadInput, "shard %d has been started in %s before; give every try a new --out",
			s.Index, opts.Dir)
	}
	if err != nil {
		return nil, err
	}
	g.out = out
	if g.Leads() {
		for index := 1; index < s.Count; index++ {
			g.addPeer(index)
		}
	} else {
		g.addPeer(0)
	}
	ctx, cancel := context.WithCancel(context.Background())
	g.stopHeartbeats = cancel
	g.heartbeats.Go(func() { g.sendHeartbeats(ctx) })
	return g, nil
}

// Leads reports whether this shard is the leader, which does the work that is done only once.
func (g *Group) Leads() bool { return g.Index == 0 }

func (g *Group) isAlone() bool { return g.out == nil }

func (g *Group) signalsPath(index int) string {
	return filepath.Join(rundir.ShardDir(g.opts.Dir, index), signalsFile)
}

func (g *Group) addPeer(index int) {
	g.peers = append(g.peers, &peer{
		index:       index,
		log:         rundir.Tail[signal]{Path: g.signalsPath(index)},
		signals:     map[string]*signal{},
		silentSince: time.Now(),
	})
}

// sendHeartbeats shows that this shard is alive, and checks that its peers are, until ctx ends.
func (g *Group) sendHeartbeats(ctx context.Context) {
	interval := min(time.Second, g.opts.Silence/5)
	for {
		err := g.send(signal{})
		if err == nil {
			err = g.checkPeers()
		}
		if err != nil {
			g.opts.Lost(err)
		}
		if !sched.Sleep(ctx, interval) {
			return
		}
	}
}

func (g *Group) send(s signal) error {
	s.Wall = time.Now()
	line, err := json.Marshal(s)
	if err != nil {
		return err
	}
	if _, err := g.out.Write(append(line, '\n')); err != nil {
		return err
	}
	// Without a sync, a network file system may hold the line back.
	_ = g.out.Sync()
	return nil
}

// readSignals takes in what the peer has written since the last call.
func (p *peer) readSignals() error {
	err := p.log.Read(func(s *signal) {
		s.received = time.Now()
		p.signals[s.Step] = s
		p.silentSince = s.received
	})
	if err != nil {
		return fmt.Errorf("cannot hear shard %d: %w", p.index, err)
	}
	return nil
}

// checkPeers returns an error if any peer has failed or fallen silent.
func (g *Group) checkPeers() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, p := range g.peers {
		if err := p.readSignals(); err != nil {
			return err
		}
		if err := g.peerFailure(p); err != nil {
			return err
		}
	}
	return nil
}

// peerFailure returns nil if a peer is alive, still has time to appear, or has left without an error.
func (g *Group) peerFailure(p *peer) error {
	if left := p.signals[leavingStep]; left != nil {
		if left.Error != "" {
			return fmt.Errorf("shard %d stopped: %s", p.index, left.Error)
		}
		return nil
	}
	appeared := len(p.signals) > 0
	silence := time.Since(p.silentSince)
	if !appeared && silence > g.opts.Arrival {
		return fmt.Errorf("shard %d of %d did not appear in %s within %v; "+
			"start all shards together with one shared --out, or raise --shard-timeout",
			p.index, g.Count, g.opts.Dir, g.opts.Arrival)
	}
	if appeared && silence > g.opts.Silence {
		return fmt.Errorf("shard %d has been silent for %v, so it is dead or cut off from %s; "+
			"finished levels are kept for loadgen merge",
			p.index, g.opts.Silence, g.opts.Dir)
	}
	return nil
}

// signalsOf returns the signals of the peers that have reached a step, or an error if one of the others never will.
func (g *Group) signalsOf(step string) ([]*signal, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	var signals []*signal
	for _, p := range g.peers {
		if err := p.readSignals(); err != nil {
			return nil, err
		}
		if s := p.signals[step]; s != nil {
			signals = append(signals, s)
			continue
		}
		if err := g.peerFailure(p); err != nil {
			return nil, err
		}
		if p.signals[leavingStep] != nil {
			return nil, fmt.Errorf("shard %d finished before the others; give every shard the same flags", p.index)
		}
	}
	return signals, nil
}

// await waits until every peer has reached a step, and returns their signals in order of shard.
func (g *Group) await(ctx context.Context, step string) ([]*signal, error) {
	began := time.Now()
	for {
		signals, err := g.signalsOf(step)
		if err != nil {
			return nil, err
		}
		if len(signals) == len(g.peers) {
			return signals, nil
		}
		// Polling slows down as the wait grows. A long wait is for a hook or for populating, and needs no hurry.
		pause := min(max(time.Since(began)/100, pollEvery), 10*pollEvery)
		if !sched.Sleep(ctx, pause) {
			return nil, context.Cause(ctx)
		}
	}
}

// Leave tells the others that this shard is done, or why it stops. The leader
// leaves last, so that once it has exited all files are ready to merge.
func (g *Group) Leave(ctx context.Context, cause string) (err error) {
	if g.isAlone() {
		return nil
	}
	if g.Leads() && cause == "" {
		_, err = g.await(ctx, leavingStep)
	}
	g.stopHeartbeats()
	g.heartbeats.Wait()
	_ = g.send(signal{Step: leavingStep, Error: cause})
	_ = g.out.Close()
	return err
}
