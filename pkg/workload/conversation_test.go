package workload

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"loadgen/pkg/stream"
)

func TestConversationTiming(t *testing.T) {
	checkTimelines(t, []timelineCase{
		{
			name: "every turn is a request, after its think time",
			opts: Options{Pacer: Slots(1), Source: talks(3, 20*ms), Measure: requests(4)},
			want: "a0@0 a1@120 a2@240 b0@340", took: 440 * ms,
		},
		{
			name: "a failed turn ends only its conversation", opts: Options{Pacer: Slots(1), Source: talks(3, 0), Measure: requests(5)},
			server: &fake{fails: map[string]stream.Status{"a1": stream.Truncated}},
			want:   "a0@0 a1@100!truncated b0@200 b1@300 b2@400", took: 500 * ms,
		},
		{
			name: "thinking holds no permit",
			opts: Options{Pacer: Schedule{At: func(i int) (time.Duration, bool) { return time.Duration(i) * 110 * ms, i < 2 }, MaxConcurrency: 1}, Source: talks(2, 50*ms)},
			want: "a0@0 b0@110 a1@150+60 b1@260+50", took: 410 * ms,
		},
		{
			name: "turns take the phase in which they are due",
			opts: Options{Pacer: Slots(1), Source: talks(9, 0), Warmup: requests(1), Measure: lasting(190 * ms)},
			want: "warm:a0@0 a1@100 a2@200 cool:a3@300!cancelled", window: span{100 * ms, 290 * ms}, took: 340 * ms,
		},
		{
			name: "turns do not end an open loop's own warm-up",
			opts: Options{Pacer: Schedule{At: every(300 * ms)}, WarmupSource: talks(2, 0), Warmup: requests(1), Measure: requests(1)},
			want: "warm:a0@0 warm:a1@100 j0@300", took: 400 * ms,
		},
	})
}

func TestConversationCarriesRealReplies(t *testing.T) {
	server := &fake{}
	prompts := Prompts{
		Template: stream.Request{Model: "reply"}, Corpus: testCorpus(), Input: Fixed(30),
		TurnInput: Fixed(5), Output: Fixed(7), Turns: 3,
	}
	got := play(t, Options{Senders: []Sender{server}, Pacer: Slots(1), Source: prompts.Source(), Measure: requests(3)}, 0)

	last := server.seen[2].Messages
	var shape []string
	for _, m := range last {
		if shape = append(shape, fmt.Sprint(m.Role, " ", tokens(m.Content))); m.Role == "assistant" {
			shape[len(shape)-1] = m.Role + " " + strings.Join(m.Content, "")
		}
	}
	if want := []string{"user 24", "assistant reply", "user 5", "assistant reply", "user 5"}; !slices.Equal(shape, want) {
		t.Errorf("the third turn is %q, want %q", shape, want)
	}
	if slices.Equal(last[2].Content, last[4].Content) {
		t.Errorf("two turns both say %q", last[2].Content)
	}
	for turn, wantReusable := range []int{0, 10, 30} {
		if got, want := fmt.Sprint(server.seen[turn].Messages), fmt.Sprint(last[:2*turn+1]); got != want {
			t.Errorf("turn %d sent %s, want %s", turn, got, want)
		}
		if r := got.records[turn]; *r.Conversation != 0 || *r.Turn != turn || *r.ReusableTokens != wantReusable {
			t.Errorf("got conversation %d, turn %d, %d reusable; want 0, %d, %d",
				*r.Conversation, *r.Turn, *r.ReusableTokens, turn, wantReusable)
		}
	}
}

func TestEndpointsArePinned(t *testing.T) {
	sessions := Prompts{Corpus: testCorpus(), Input: Fixed(9), Sessions: Sessions{Count: 2, Corpus: testCorpus()}}.Source()
	for name, tt := range map[string]struct {
		source Source
		shift  int
		want   []int
	}{
		"requests":         {named("j", -1), 0, []int{0, 1, 2, 0, 1, 2}},
		"conversations":    {talks(2, 0), 0, []int{0, 0, 1, 1, 2, 2}},
		"sessions":         {sessions, 0, []int{0, 1, 0, 1, 0, 1}},
		"shifted sessions": {sessions, 2, []int{2, 0, 2, 0, 2, 0}},
	} {
		servers := []*fake{{}, {}, {}}
		opts := Options{
			Senders: []Sender{servers[0], servers[1], servers[2]}, EndpointShift: tt.shift, Pacer: Slots(1),
			Source: tt.source, Measure: requests(6),
		}
		var got []int
		for _, r := range play(t, opts, 0).records {
			got = append(got, r.Endpoint)
			if !slices.ContainsFunc(servers[r.Endpoint].seen, func(req stream.Request) bool { return req.ID == r.ID }) {
				t.Errorf("%s: endpoint %d never saw request %s", name, r.Endpoint, r.ID)
			}
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s went to %v, want %v", name, got, tt.want)
		}
	}
}
