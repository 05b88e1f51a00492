package stream

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func fold(r *reply, p *sseParser, input []byte, when stamp) {
	for p.feed(input); !r.over() && p.scan(); {
		r.add(p.kind, p.data, when)
	}
}

func TestChunkTimes(t *testing.T) {
	split := token("中")
	cut := strings.Index(split, "中") + 1
	type read struct {
		at    time.Duration
		bytes string
	}
	for _, tt := range []struct {
		name   string
		reads  []read
		want   []time.Duration
		shared int
	}{
		{
			"role and closing events are not tokens",
			[]read{
				{5, delta(`"role":"assistant","content":""`)}, {200, token("a")}, {250, token("b")},
				{420, finish("length") + usage(4, 2) + done},
			},
			[]time.Duration{200, 250}, 0,
		},
		{
			"reasoning is output",
			[]read{{200, delta(`"reasoning":"a"`)}, {250, delta(`"reasoning_content":"b"`)}, {300, token("c")}},
			[]time.Duration{200, 250, 300}, 0,
		},
		{"an event counts when complete", []read{{50, split[:cut]}, {200, split[cut:]}}, []time.Duration{200}, 0},
		{"one read, one stamp", []read{{10, token("a") + token("b") + token("c")}, {20, token("d")}}, []time.Duration{10, 10, 10, 20}, 2},
		{"time never runs back", []read{{10, token("a")}, {9, token("b")}}, []time.Duration{10, 10}, 0},
	} {
		r, p := newReply(&Request{}), sseParser{}
		for i, read := range tt.reads {
			fold(&r, &p, []byte(read.bytes), stamp{at: read.at, read: i + 1})
		}
		if !slices.Equal(r.Chunks, tt.want) || r.SharedStamps != tt.shared {
			t.Errorf("%s: got %v with %d shared, want %v with %d", tt.name, r.Chunks, r.SharedStamps, tt.want, tt.shared)
		}
	}
}

func TestOneUnstampedChunkSpoilsKernelStamps(t *testing.T) {
	r := newReply(&Request{})
	for i, tt := range []struct{ kernel, want bool }{{true, true}, {false, false}, {true, false}} {
		r.addChunk(stamp{kernel: tt.kernel, read: i}, textSize{})
		if r.KernelStamps != tt.want {
			t.Errorf("KernelStamps after chunk %d = %v, want %v", i, r.KernelStamps, tt.want)
		}
	}
}

// KeepText turns shapes off, so it shows what parsing every event would give.
func FuzzShapesAgreeWithParsing(f *testing.F) {
	for _, second := range []string{"b", "", `\n`, `\`, `\"`, `a"},"finish_reason":"stop","x":{"y":"`, `","error":"x`, `\u00`, "\x01"} {
		f.Add(token("a") + token(second) + done)
	}
	f.Add(delta(`"reasoning":"a"`) + delta(`"reasoning":"b"`) + token("c") + usage(1, 3))
	f.Fuzz(func(t *testing.T, input string) {
		var got [2]outcome
		for i := range got {
			r := newReply(&Request{KeepText: i == 0})
			fold(&r, &sseParser{}, []byte(input), stamp{})
			r.settle(Truncated, "")
			got[i] = outcomeOf(r.result())
			got[i].Text = ""
		}
		if got[0] != got[1] {
			t.Errorf("%q:\n parsed %+v\nmatched %+v", input, got[0], got[1])
		}
	})
}

const vllmEventStart = `{"id":"chatcmpl-5f1c","object":"chat.completion.chunk","created":1798171685,"model":"m",` +
	`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]`

var tokenEvents = map[string]string{
	"plain":         data(vllmEventStart + `}`),
	"escaped":       data(strings.Replace(vllmEventStart, " word", `\n`, 1) + `}`),
	"running count": data(vllmEventStart + `,"usage":{"prompt_tokens":9,"total_tokens":10,"completion_tokens":1}}`),
}

func TestTokensAllocateNothing(t *testing.T) {
	for name, event := range tokenEvents {
		r, p, input := newReply(&Request{MaxTokens: 2000}), sseParser{}, []byte(event)
		if got := testing.AllocsPerRun(1000, func() { fold(&r, &p, input, stamp{}) }); got != 0 || len(r.Chunks) != 1001 {
			t.Errorf("%s: %v allocations a token over %d chunks, want 0 over 1001", name, got, len(r.Chunks))
		}
	}
}

func BenchmarkToken(b *testing.B) {
	for name, event := range tokenEvents {
		b.Run(name, func(b *testing.B) {
			r, p, input := newReply(&Request{MaxTokens: 1}), sseParser{}, []byte(event)
			b.ReportAllocs()
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				r.Chunks, r.ChunkTokens = r.Chunks[:0], r.ChunkTokens[:0]
				fold(&r, &p, input, stamp{})
			}
		})
	}
}

func TestServersOwnTimings(t *testing.T) {
	ms := func(n time.Duration) *time.Duration { return new(n * time.Millisecond) }
	for member, want := range map[string]ServerTiming{
		`"metrics":{"queue_time_ms":7,"time_to_first_token_ms":30,"mean_itl_ms":2}`: {Queue: ms(7), Prefill: ms(30)},
		`"nvext":{"timing":{"prefill_wait_time_ms":0,"prefill_time_ms":9}}`:         {Queue: ms(0), Prefill: ms(9)},
		`"timings":{"prompt_ms":12,"draft_n":8,"draft_n_accepted":5}`: {
			Prefill: ms(12), DraftedTokens: 8, AcceptedTokens: 5,
		},
		`"metrics":{"queue_time_ms":null,"time_to_first_token_ms":-1}`:  {},
		`"metrics":{"queue_time_ms":"7","time_to_first_token_ms":1e99}`: {},
		`"metrics":{"speculative_decoding":{"num_draft_tokens":6,"num_accepted_draft_tokens":4}}`: {
			DraftedTokens: 6, AcceptedTokens: 4,
		},
		`"metrics":null`: {},
	} {
		r := newReply(&Request{})
		fold(&r, new(sseParser), []byte(token("a")+`data: {"choices":[],`+member+"}\n\n"+done), stamp{})
		if !reflect.DeepEqual(r.ServerTiming, want) {
			t.Errorf("%s gave %+v, want %+v", member, r.ServerTiming, want)
		}
	}
}

func (r *reply) result() Result {
	r.complete()
	return r.Result
}
