//go:build linux

package main

import (
	"context"
	"fmt"
	"time"
)

// A workload is a closed loop in which each stream makes two requests.
type workload struct{ streams, input, output int }

func (w workload) requests() int { return 2 * w.streams }

// rowName is what -only is matched against.
func (w workload) rowName(c client) string {
	return fmt.Sprintf("%d/%dk/%s", w.streams, w.input>>10, c.name)
}

// isSlowForPeers picks the four workloads that the peers run only with -all.
// Making so many long prompts takes them many minutes.
func (w workload) isSlowForPeers() bool {
	return w.input*w.streams > 8<<20 || (w.input == 30<<10 && w.streams == 16)
}

// A row is one client's trials on one workload.
type row struct {
	client client
	// accuracy and refills are pooled over the trials.
	accuracy accuracy
	refills  []time.Duration
	// These hold one value for each trial that reported all of its requests.
	cpuMicrosPerToken, peakMegabytes, secondsToFirst []float64
	problem                                          string
}

// compareClients prints the table of every client on every workload.
func (b benchmark) compareClients(ctx context.Context) error {
	fmt.Println("| Streams / prompt | Client | Refill p50 / p99 (ms) | TTFT error p50 / p99 (ms) " +
		"| Gap error p50 / p99 (ms) | CPU per token (µs) | Peak memory (MB) | First request (s) |")
	fmt.Println("|---|---|--:|--:|--:|--:|--:|--:|")
	for _, input := range []int{1 << 10, 30 << 10, 128 << 10} {
		for _, streams := range []int{16, 256, 1024} {
			if err := b.compareOn(ctx, workload{streams: streams, input: input, output: outputTokens}); err != nil {
				return err
			}
		}
	}
	return nil
}

// compareOn takes the clients in turn, so that the machine's drift touches all alike.
func (b benchmark) compareOn(ctx context.Context, w workload) error {
	rows := b.selectRows(w)
	for repeat := range b.repeats {
		for _, r := range rows {
			if !r.client.isInstalled() {
				r.problem = "not installed"
				continue
			}
			if r.client.python && repeat > 0 {
				continue
			}
			if err := b.addTrial(ctx, r, w); err != nil {
				return err
			}
		}
	}
	for _, r := range rows {
		r.print(w)
	}
	return nil
}

// selectRows returns an empty row for each client that the flags ask for on a workload.
func (b benchmark) selectRows(w workload) []*row {
	withPeers := b.peers && (b.everyCase || !w.isSlowForPeers())
	all := clients(b.loadgen, b.tools)
	if w == featureLoad {
		all = append(all, features(b.loadgen)...)
	}
	var rows []*row
	for _, c := range all {
		if b.only.MatchString(w.rowName(c)) && (withPeers || !c.peer) {
			rows = append(rows, &row{client: c})
		}
	}
	return rows
}

// addTrial runs a row's client once. A failure of the client is not an error, but the row's problem.
func (b benchmark) addTrial(ctx context.Context, r *row, w workload) error {
	s := &server{step: stepTime, loadOutput: w.output, loadRequests: w.requests(), keepTruths: true, gather: w.streams}
	t, err := b.newTrial(w.rowName(r.client), s)
	if err != nil {
		return err
	}
	if r.client.secure {
		s.tls = testCertificate()
	}
	if r.client.samplesMetrics {
		metrics := serveMetrics()
		defer metrics.Close()
		t.metricsURL = metrics.URL
	}
	if write := r.client.writeFiles; write != nil {
		if err := write(t.dir, w); err != nil {
			return err
		}
	}
	if err := t.run(ctx, b.limit, func() []string { return r.client.prepare(t, w, b.tools) }); err != nil {
		return err
	}
	reported := r.accuracy.add(s.truths, r.client.read(t.dir))
	if reported < w.requests() {
		r.problem = fmt.Sprintf("%d of %d requests reported: %v", reported, w.requests(), t.err)
		return nil
	}
	if t.err != nil {
		r.problem = t.err.Error()
	}
	r.refills = append(r.refills, refills(s.truths, w.streams)...)
	cpuMicros := float64(t.loadCPU) / float64(time.Microsecond)
	r.cpuMicrosPerToken = append(r.cpuMicrosPerToken, cpuMicros/float64(s.tokens))
	r.peakMegabytes = append(r.peakMegabytes, megabytes(t.peakMemory))
	r.secondsToFirst = append(r.secondsToFirst, t.toFirstRequest.Seconds())
	return nil
}

func (r *row) print(w workload) {
	name := r.client.name
	if r.problem != "" {
		name += " (" + r.problem + ")"
	}
	fmt.Printf("| %d / %dk | %s | %s | %s | %s | %s | %s | %s |\n",
		w.streams, w.input>>10, name, p50AndP99(r.refills), p50AndP99(r.accuracy.ttft), p50AndP99(r.accuracy.gaps),
		median("%.1f", r.cpuMicrosPerToken), median("%.0f", r.peakMegabytes), median("%.2f", r.secondsToFirst))
}
