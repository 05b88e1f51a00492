package workload

import (
	"math"
	"slices"
	"strings"
	"testing"

	"loadgen/pkg/stream"
)

func firstSteps(p Prompts, n int) []Step {
	source, steps := p.Source(), make([]Step, n)
	for i := range steps {
		steps[i] = source(i)("")
	}
	return steps
}

func content(s Step) stream.Text { return s.Request.Messages[0].Content }

func TestPromptRequests(t *testing.T) {
	p := Prompts{Template: stream.Request{Model: "m"}, Corpus: testCorpus(), Input: Fixed(100), Output: Fixed(7)}
	chat := firstSteps(p, 1)[0]
	if r := chat.Request; r.Model != "m" || r.MaxTokens != 7 || r.MaxCompletionTokens != 0 || tokens(content(chat)) != 94 ||
		chat.PromptTokens != 100 || *chat.ReusableTokens != 0 || chat.More || chat.Conversation || chat.Session != nil {
		t.Errorf("got %+v, want one new chat request of 94 + 6 tokens", chat)
	}
	p.Completions, p.MaxCompletionTokens = true, true
	if r := firstSteps(p, 1)[0].Request; r.Messages != nil || join(r.Prompt) != join(content(chat)) ||
		r.MaxTokens != 0 || r.MaxCompletionTokens != 7 {
		t.Errorf("got %+v, want the same text as a prompt", r)
	}
}

func TestSeedFixesLengthsButNotText(t *testing.T) {
	p := Prompts{Corpus: testCorpus(), Name: "a", Seed: 1, Input: lengthsOf("uniform(50,900)"), Output: lengthsOf("uniform(1,900)")}
	first := firstSteps(p, 50)
	p.Name = "b"
	for i, b := range firstSteps(p, 50) {
		if a := first[i]; a.PromptTokens != b.PromptTokens || a.Request.MaxTokens != b.Request.MaxTokens || content(a)[0] == content(b)[0] {
			t.Errorf("job %d is %+v and %+v, want the same lengths and new text", i, a, b)
		}
	}
	p.Seed = 2
	if slices.EqualFunc(first, firstSteps(p, 50), func(a, b Step) bool { return a.PromptTokens == b.PromptTokens }) {
		t.Error("another seed gave the same lengths")
	}
}

// sessionsOf returns each job's session, or -1.
func sessionsOf(s Sessions, n int) (picked []int) {
	s.Corpus = testCorpus()
	for _, step := range firstSteps(Prompts{Corpus: testCorpus(), Input: Fixed(7), Sessions: s}, n) {
		if picked = append(picked, -1); step.Session != nil {
			picked[len(picked)-1] = *step.Session
		}
	}
	return picked
}

func TestSessionOrder(t *testing.T) {
	for _, tt := range []struct {
		sessions Sessions
		want     []int
	}{
		{Sessions{Count: 3}, []int{0, 1, 2, 0, 1, 2, 0}},
		{Sessions{Count: 4, MissRatio: 0.25}, []int{0, 1, 2, -1, 3, 0, 1, -1}},
		{Sessions{Count: 4, MissRatio: 0.7}, []int{0, -1, -1, 1, -1, -1, 2, -1, -1, -1}},
		{Sessions{Count: 4, MissRatio: 1}, []int{-1, -1}},
		{Sessions{Random: true}, []int{-1, -1}},
	} {
		if got := sessionsOf(tt.sessions, len(tt.want)); !slices.Equal(got, tt.want) {
			t.Errorf("%+v reads %v, want %v", tt.sessions, got, tt.want)
		}
	}
}

func TestRandomSessions(t *testing.T) {
	const n = 10_000
	for zipf, want := range map[float64][4]float64{0: {0.25, 0.25, 0.25, 0.25}, 1: {0.48, 0.24, 0.16, 0.12}} {
		var got [4]float64
		for _, session := range sessionsOf(Sessions{Count: 4, Random: true, Zipf: zipf}, n) {
			got[session] += 1.0 / n
		}
		if !slices.EqualFunc(got[:], want[:], func(a, b float64) bool { return math.Abs(a-b) < 0.02 }) {
			t.Errorf("Zipf %v reads shares %v, want %v", zipf, got, want)
		}
	}
}

func TestSessionsAreTheSameInEveryRun(t *testing.T) {
	set := Sessions{Count: 5, Corpus: testCorpus(), Seed: 9}
	input := lengthsOf("uniform(100,900)")
	populated := firstSteps(Prompts{Corpus: testCorpus(), Name: "populate", Input: input, Sessions: set}, set.Count)
	set.Random = true
	for i, step := range firstSteps(Prompts{Corpus: mustCorpus(words(), "later"), Name: "read", Seed: 5, Input: input, Sessions: set}, 30) {
		if n := tokens(content(step)) + 6; join(content(step)) != join(content(populated[*step.Session])) ||
			step.PromptTokens != n || *step.ReusableTokens != n {
			t.Errorf("job %d is %+v, want session %d as populated, all of it reusable", i, step, *step.Session)
		}
	}
}

func TestPrefixGroups(t *testing.T) {
	common := func(a, b Step) (n int) {
		x, y := strings.Fields(join(content(a))), strings.Fields(join(content(b)))
		for n < min(len(x), len(y)) && x[n] == y[n] {
			n++
		}
		return n
	}
	for _, tt := range []struct{ prefix, shared int }{{60, 60}, {500, 93}, {3, 3}} {
		p := Prompts{Corpus: testCorpus(), Name: "a", Input: Fixed(100), Prefix: Prefix{Tokens: tt.prefix, Groups: 2}}
		steps := firstSteps(p, 3)
		p.Name = "b"
		got := [5]int{
			tokens(content(steps[2])), *steps[2].ReusableTokens, common(steps[0], steps[2]),
			common(steps[0], firstSteps(p, 1)[0]), common(steps[0], steps[1]),
		}
		if want := [5]int{94, tt.shared, tt.shared, tt.shared, 0}; got != want {
			t.Errorf("prefix %d: length, reusable and shared in the group, across names and across groups = %v, want %v",
				tt.prefix, got, want)
		}
	}
}
