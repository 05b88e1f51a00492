package analysis

import (
	"slices"

	"loadgen/internal/rundir"
	"loadgen/pkg/metrics"
)

// A Worker is what one of a target's several schedulers did, over all phases.
type Worker struct {
	Name         string   `json:"name"`
	Requests     *float64 `json:"requests"`
	PromptTokens *float64 `json:"prompt_tokens"`
	OutputTokens *float64 `json:"output_tokens"`
	CachedTokens *float64 `json:"cached_tokens"`
	Preemptions  *float64 `json:"preemptions"`
	MeanQueue    *float64 `json:"mean_queue_ms"`
	// QueuedShare is the share of scrapes that found requests waiting.
	QueuedShare *float64 `json:"queued_share"`
	PeakRunning *float64 `json:"peak_running"`
	PeakWaiting *float64 `json:"peak_waiting"`
	PeakKVUsage *float64 `json:"peak_kv_usage"`

	pooled rundir.Worker
}

// A workerAnalyzer pools each worker's evidence over the repeats.
type workerAnalyzer struct{ noNotes }

func (*workerAnalyzer) add(*Group, *metrics.Record) {}

func (*workerAnalyzer) contribute(g *Group, s *Stats) {
	if g.evidence == nil {
		return
	}
	for _, read := range g.evidence.Workers {
		i := slices.IndexFunc(s.Workers, func(w *Worker) bool { return w.Name == read.Name })
		if i < 0 {
			i = len(s.Workers)
			s.Workers = append(s.Workers, &Worker{Name: read.Name, pooled: rundir.Worker{Sample: rundir.Sample{}}})
		}
		s.Workers[i].add(read)
	}
}

func (w *Worker) add(read rundir.Worker) {
	p := &w.pooled
	p.Sample.Pool(read.Sample)
	p.Lost = append(p.Lost, read.Lost...)
	p.Sample.Drop(p.Lost)
	p.Scrapes += read.Scrapes
	p.ScrapesWithQueue += read.ScrapesWithQueue

	known := func(m rundir.Metric) *float64 {
		if value, has := p.Sample[m]; has {
			return &value
		}
		return nil
	}
	*w = Worker{
		Name:         w.Name,
		Requests:     known(rundir.Requests),
		PromptTokens: known(rundir.PromptTokens),
		OutputTokens: known(rundir.OutputTokens),
		Preemptions:  known(rundir.Preemptions),
		PeakRunning:  known(rundir.Running),
		PeakWaiting:  known(rundir.Waiting),
		PeakKVUsage:  known(rundir.KVUsage),
		pooled:       *p,
	}
	if cached, counted := p.Sample.Cached(); counted {
		w.CachedTokens = &cached
	}
	if seconds := known(rundir.QueueSeconds); seconds != nil {
		w.MeanQueue = ratio(1000**seconds, p.Sample[rundir.QueueCount])
	}
	if w.PeakWaiting != nil {
		w.QueuedShare = ratio(p.ScrapesWithQueue, p.Scrapes)
	}
}
