package source

import (
	"loadgen/internal/rundir"
	"loadgen/internal/server"
	"loadgen/internal/support/corpus"
	"loadgen/pkg/workload"
)

// The control's lengths are the same in every run, so that runs can be compared. Together they
// are under the 256 tokens of a chunk, so that a cache outside the GPU stores nothing of them.
const (
	ControlInput  = 200
	ControlOutput = 8
)

// Control makes its own words for a source that has learned none, such as a literal prompt.
func (b *base) Control(name string) (workload.Source, error) {
	p := b.manner
	p.Name = name
	output := max(ControlOutput, b.leastOutput)
	p.Output = workload.Fixed(output)
	p.Input = workload.Fixed(ControlInput)
	if b.contextLimit > 0 {
		p.Input = workload.Fixed(max(min(ControlInput, b.contextLimit-output), 1))
	}
	var err error
	if p.Corpus == nil {
		p.Corpus, err = b.opener.corpus(rundir.Vocabulary{Pieces: server.EverydayWords()}, b.opener.Salt())
	} else {
		p.Corpus = (*workload.Corpus)((*corpus.Corpus)(p.Corpus).Words())
	}
	return p.Source(), err
}
