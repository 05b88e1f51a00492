package console

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"loadgen/internal/support/sched"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A Progress shows how far one run of load has got: as a bar on a terminal, and
// as a line now and then elsewhere. Requests only add to its counters; another
// goroutine draws.
type Progress struct {
	label    string
	requests int           // to finish, or 0 if the load is timed
	span     time.Duration // of a timed load
	began    time.Time

	done, failed, succeeded, tokens, ttft atomic.Int64

	stop    context.CancelFunc
	drawing sync.WaitGroup
}

// Progress starts showing a load of so many requests or, if that is 0, so much time.
func (c *Console) Progress(label string, requests int, span time.Duration) *Progress {
	ctx, stop := context.WithCancel(context.Background())
	p := &Progress{label: label, requests: requests, span: span, began: time.Now(), stop: stop}
	p.drawing.Go(func() {
		if c.width == 0 {
			p.printLines(ctx, c)
		} else {
			p.drawBar(ctx, c)
		}
	})
	return p
}

func (p *Progress) printLines(ctx context.Context, c *Console) {
	for sched.Sleep(ctx, 10*time.Second) {
		c.Printf("%s: %.0f%%, %s", p.label, 100*p.share(), p.Figures())
	}
}

func (p *Progress) drawBar(ctx context.Context, c *Console) {
	defer c.draw("")
	const steps = 1000
	bar := progressbar.NewOptions(steps,
		progressbar.OptionSetWriter(io.Discard),
		progressbar.OptionSetWidth(12),
		progressbar.OptionSetPredictTime(false),
		progressbar.OptionSetElapsedTime(false),
		progressbar.OptionSetRenderBlankState(true),
	)
	for sched.Sleep(ctx, 200*time.Millisecond) {
		_ = bar.Set(int(p.share() * steps))
		c.draw(fmt.Sprintf("%s %s %s", p.label, strings.TrimSpace(bar.String()), p.Figures()))
	}
}

// Add counts a finished request.
func (p *Progress) Add(r *metrics.Record) {
	p.done.Add(1)
	p.tokens.Add(int64(r.OutputTokens))
	if ttft, ok := r.TTFT(); ok && r.Status == metrics.OK {
		p.succeeded.Add(1)
		p.ttft.Add(int64(ttft))
	} else if r.Status != metrics.OK && r.Status != metrics.Cancelled {
		p.failed.Add(1)
	}
}

// share returns how much of the load is done. It stops at 99%, since a timed load
// goes on until its last request has ended.
func (p *Progress) share() float64 {
	if p.requests > 0 {
		return min(float64(p.done.Load())/float64(p.requests), 0.99)
	}
	return min(float64(time.Since(p.began))/float64(max(p.span, 1)), 0.99)
}

// Figures describes the requests so far, warm-up included.
func (p *Progress) Figures() string {
	elapsed := time.Since(p.began)
	text := fmt.Sprintf("%d done", p.done.Load())
	if failed := p.failed.Load(); failed > 0 {
		text += fmt.Sprintf(" (%d failed)", failed)
	}
	text += " in " + units.Time(elapsed)
	if n := p.succeeded.Load(); n > 0 {
		text += fmt.Sprintf(", mean TTFT %s, %s tok/s",
			units.Time(time.Duration(p.ttft.Load()/n)), units.Round(float64(p.tokens.Load())/elapsed.Seconds()))
	}
	return text
}

// Stop ends the drawing and clears the bar.
func (p *Progress) Stop() {
	p.stop()
	p.drawing.Wait()
}
