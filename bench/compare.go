//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
)

// A row is one client's trials on one workload. Errors are pooled over them.
type row struct {
	client
	accuracy
	cpu, memory, toFirst []float64
	problem              string
}

// compare takes the clients in turn, so that the machine's drift touches all alike.
func (s session) compare(ctx context.Context, w workload) error {
	// Making so many long prompts takes the peers many minutes.
	tooSlow := !s.everyCase && (w.input*w.streams > 8<<20 || w.input == 30<<10 && w.streams == 16)
	var rows []*row
	for _, c := range clients(s.loadgen, s.tools) {
		if s.only.MatchString(w.name(c)) && (!c.peer || !tooSlow) {
			rows = append(rows, &row{client: c})
		}
	}
	for repeat := range s.repeats {
		for _, r := range rows {
			if _, err := os.Stat(r.program); err != nil {
				r.problem = "not installed"
			} else if python := strings.HasPrefix(r.program, s.tools) && r.peer; repeat == 0 || !python {
				if err := s.try(ctx, r, w); err != nil {
					return err
				}
			}
		}
	}
	for _, r := range rows {
		r.print(w)
	}
	return nil
}

func (w workload) name(c client) string {
	return fmt.Sprintf("%d/%dk/%s", w.streams, w.input>>10, c.name)
}

func (s session) try(ctx context.Context, r *row, w workload) error {
	t, err := s.newTrial(w.name(r.client), &server{step: step, want: w.output, requests: w.requests()})
	if err == nil {
		err = t.run(ctx, s.limit, func() []string { return r.command(t, w, s.tools) })
	}
	if err != nil {
		return err
	}
	switch reported := r.add(t, r.read(t.dir)); {
	case reported < w.requests():
		r.problem = fmt.Sprintf("%d of %d requests reported: %v", reported, w.requests(), t.err)
		return nil
	case t.err != nil:
		r.problem = t.err.Error()
	}
	r.cpu = append(r.cpu, float64(t.cpu)/1e3/float64(t.server.tokens))
	r.memory, r.toFirst = append(r.memory, float64(t.memory)/1e6), append(r.toFirst, t.toFirst.Seconds())
	return nil
}

func median(format string, values []float64) string {
	if slices.Sort(values); len(values) == 0 {
		return "-"
	}
	return fmt.Sprintf(format, values[len(values)/2])
}

func (r *row) print(w workload) {
	pair := func(values []time.Duration) string {
		return strings.Replace(percentile(values, 0.5)+" / "+percentile(values, 0.99), "- / -", "-", 1)
	}
	name, ttft := r.name, pair(r.ttft)
	if r.problem != "" {
		name += " (" + r.problem + ")"
	}
	if r.name == "loadgen" {
		ttft += "; with lag " + pair(r.ttftWithLag)
	}
	fmt.Printf("| %d / %dk | %s | %s | %s | %s | %s | %s |\n", w.streams, w.input>>10, name, ttft, pair(r.gaps),
		median("%.1f", r.cpu), median("%.0f", r.memory), median("%.2f", r.toFirst))
}
