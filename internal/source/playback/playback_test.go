package playback

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/internal/source/agents"
	"loadgen/pkg/workload"
)

const overhead = 3

func newPlayback(t *testing.T, tasks ...*agents.Task) *Playback {
	vocabulary := workload.Vocabulary{Overhead: overhead}
	for i := range 500 {
		vocabulary.Pieces = append(vocabulary.Pieces, fmt.Sprint(" w", i))
	}
	corpus, err := workload.NewCorpus(vocabulary, "salt")
	if err != nil {
		t.Fatal(err)
	}
	prompts := workload.Prompts{Corpus: corpus, Name: "cell"}
	return &Playback{Trace: &agents.Trace{Tasks: tasks}, Prompts: prompts, Speed: 1, LeastOutput: 1}
}

// taskOf returns a task of one stream. Each prompt has a tail of 10 tokens after its blocks.
func taskOf(blockSize int, prompts ...agents.Blocks) *agents.Task {
	var requests []agents.Request
	for i, blocks := range prompts {
		requests = append(requests, agents.Request{
			Input: blocks.Len()*blockSize + 10, Output: 2, Blocks: blocks, At: time.Duration(i) * time.Second,
		})
	}
	return &agents.Task{BlockSize: blockSize, Streams: []agents.Stream{{Parent: -1, Requests: requests}}}
}

func run(first uint64, count int) agents.Run { return agents.Run{First: first, Count: count} }

// stepsOf returns those of a job's first stream, with any primer first.
func stepsOf(job workload.Job) (steps []workload.Step) {
	b := job("").Task.Branches[0]
	if b.Primer != nil {
		steps = append(steps, *b.Primer)
	}
	for more := true; more; more = steps[len(steps)-1].More {
		steps = append(steps, b.Job(""))
	}
	return steps
}

func wordsOf(step workload.Step) []string {
	return strings.Fields(strings.Join(step.Request.Messages[0].Content, ""))
}

func TestAnIDAlwaysGivesTheSameText(t *testing.T) {
	for _, blockSize := range []int{8, 64, 512} {
		prompts := []agents.Blocks{
			{run(1, 600)},
			{run(1, 300), run(900, 2)},
			{run(1, 1), run(250, 20), run(1<<63+5, 1), run(901, 1)},
		}
		textOf, idOf := map[uint64]string{}, map[string]uint64{}
		for i, step := range stepsOf(newPlayback(t, taskOf(blockSize, prompts...)).Once()(0)) {
			words := wordsOf(step)
			if want := prompts[i].Len()*blockSize + 10; len(words)+overhead != want || step.PromptTokens != want {
				t.Fatalf("prompt %d has %d words and asks for %d tokens, want %d",
					i, len(words), step.PromptTokens, want)
			}
			for place, id := range slices.Collect(prompts[i].All()) {
				text := strings.Join(words[place*blockSize:(place+1)*blockSize], " ")
				if textOf[id] == "" && idOf[text] == 0 {
					textOf[id] = text
					idOf[text] = id
				}
				if textOf[id] != text || idOf[text] != id {
					t.Fatalf("blocks of %d, prompt %d: id %d has other text than before, or another's",
						blockSize, i, id)
				}
			}
		}
	}
}

// TestReusableTokensAreThoseThatWereSent holds a loop's figures against its text. A shard
// that is dealt every other task has to come to the same.
func TestReusableTokensAreThoseThatWereSent(t *testing.T) {
	const blockSize = 32
	for _, sharesBlocks := range []bool{false, true} {
		var tasks []*agents.Task
		for own := uint64(100); own <= 300; own += 100 {
			task := taskOf(blockSize,
				agents.Blocks{run(1, 2), run(own, 1)},
				agents.Blocks{run(1, 2), run(own, 3)},
				agents.Blocks{run(1, 2), run(own, 2), run(own+50, 1)},
				agents.Blocks{run(1, 2), run(own, 4)})
			for i, blocks := range []int{0, 3, 4, 5} {
				task.Streams[0].Requests[i].Reusable = blocks * blockSize
			}
			task.SharesBlocks = sharesBlocks
			tasks = append(tasks, task)
		}
		p := newPlayback(t, tasks...)
		all, shard := p.Loop(5), p.Loop(5)
		sent := map[string]bool{}
		for index := range 20 {
			steps := stepsOf(all(index))
			for _, step := range steps {
				words, reusable := wordsOf(step), 0
				for end := blockSize; end <= len(words); end += blockSize {
					prefix := strings.Join(words[:end], " ")
					if sent[prefix] {
						reusable = end
					}
					sent[prefix] = true
				}
				if *step.ReusableTokens != reusable {
					t.Errorf("shared %v, job %d: %d reusable tokens, want %d",
						sharesBlocks, index, *step.ReusableTokens, reusable)
				}
			}
			if index%2 == 0 {
				continue
			}
			own := stepsOf(shard(index))[0]
			if !slices.Equal(wordsOf(own), wordsOf(steps[0])) || *own.ReusableTokens != *steps[0].ReusableTokens {
				t.Errorf("shared %v: a shard has another job %d", sharesBlocks, index)
			}
		}
	}
}

func TestAStartPartWayKeepsTheStreamsThatAreUnderWay(t *testing.T) {
	request := agents.Request{Input: 50, Took: time.Second}
	starting, waiting, pausing := request, request, request
	starting.Starts = []int{1, 2}
	waiting.WaitsFor = []int{1, 2}
	pausing.Pause = 4 * time.Second
	// The root is due at 0s and 7s, one child at 1s, and the other at 1s and 6s.
	task := &agents.Task{Streams: []agents.Stream{
		{Parent: -1, Requests: []agents.Request{starting, waiting}},
		{Requests: []agents.Request{request}},
		{Requests: []agents.Request{request, pausing}},
	}}
	p := newPlayback(t, task)
	for moment, want := range map[time.Duration]string{
		0:                      "0 of 5: 0/0 false 0s",
		500 * time.Millisecond: "1 of 5: 0/1 true 0s 1/0 false 0s 2/0 false 0s",
		3 * time.Second:        "3 of 5: 0/1 true 0s 2/1 true 3s",
		time.Hour:              "4 of 5: 0/1 true 0s",
	} {
		r := p.newReplay(0, 0)
		r.start = p.timelineOf(task).startAt(moment)
		started := r.job("").Task
		got := fmt.Sprint(started.Skipped, " of ", started.Requests, ":")
		for _, b := range started.Branches {
			got += fmt.Sprintf(" %d/%d %v %v", b.Stream, b.Turn, b.Primer != nil, b.Job("").Pause)
		}
		if got != want {
			t.Errorf("at %v: got %s, want %s", moment, got, want)
		}
	}
}

func TestLongContextsShareTheirText(t *testing.T) {
	const agentCount, tokens = 256, 100_000
	source := newPlayback(t, taskOf(64, agents.Blocks{run(1, tokens/64)})).Loop(agentCount)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for index := range agentCount {
		stepsOf(source(index))
	}
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / agentCount; each > tokens/10 {
		t.Errorf("a prompt of %d tokens takes %d bytes", tokens, each)
	}
}
