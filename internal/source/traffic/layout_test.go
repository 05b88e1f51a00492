package traffic

import (
	"fmt"
	"strings"
	"testing"
)

func TestUnusedFieldsAreNamed(t *testing.T) {
	const counts = `"timestamp":0,"input_length":9,"output_length":1`
	for _, c := range []struct{ content, want string }{
		{mooncake, "{[] [] false}"},
		{`{` + counts + `,"extra":{},"note":null,"session_id":""}`, "{[] [] false}"},
		{`{` + counts + `}{` + counts + `,"id":1,"extra":{"n":2},"model":"m"}`, "{[id] [extra model] false}"},
		{strings.Repeat(`{"session_id":"a","delay":0,`+counts+`}`, 2), "{[] [session_id delay] true}"},
		{`{"chat_id":1,"parent_chat_id":-1,"turn":1,` + counts + `}`, "{[chat_id turn] [] false}"},
		{`{"chat_id":1,"parent_chat_id":0,` + counts + `}`, "{[chat_id] [parent_chat_id] true}"},
		{`{"prompt_tokens":5,` + counts + `,"time":7}`, "{[] [prompt_tokens time] false}"},
		{
			content: "Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,GPT-4,9,1,10,API log\n",
			want:    "{[Model Total tokens Log Type] [] false}",
		},
		{
			content: "time,TIMESTAMP,NumImages,ContextTokens,GeneratedTokens,blank\n1,2,3,9,1,\n",
			want:    "{[] [time NumImages] false}",
		},
	} {
		if got := fmt.Sprint(openTrace(t, c.content).Unused); got != c.want {
			t.Errorf("%s: got %s, want %s", c.content, got, c.want)
		}
	}
}

func TestACountWithThreeZerosIsReadLikeItsColumn(t *testing.T) {
	const refused = 0
	for _, c := range []struct {
		separator, cells string
		wantTotal        int
	}{
		{",", "3.000 1396.000", 1399},
		{",", "3.000 44.0 300.000", 347},
		{";", "3.000 1.396", 4396},
		{";", "300.000 374", 300374},
		{";", "1.000.000", 1000000},
		{";", "3,000 1396,000", 1399},
		{"\t", "3,000 4,000", 7000},
		{",", "3.000", refused},
		{",", "3.000 374.000", refused},
		{",", "3.000 374 1396", refused},
		{";", "3,000 4,000", refused},
		{";", "3.000 1.396 44.0", refused},
	} {
		content := strings.ReplaceAll(burstHeader, ",", c.separator) +
			timedRows(strings.ReplaceAll("1,%s,1", ",", c.separator), c.cells)
		var stats TraceStats
		trace, err := OpenTrace(write(t, content), 0)
		if err == nil {
			stats, err = trace.Describe(Selection{})
		}
		if stats.InputTokens != c.wantTotal || err != nil && !strings.Contains(err.Error(), ":2: the input length") {
			t.Errorf("%q: got %d tokens (%v), want %d", content, stats.InputTokens, err, c.wantTotal)
		}
	}
}

func TestBlocksFitTheSettledCounts(t *testing.T) {
	trace := openTrace(t, "timestamp,input_length,output_length,hash_ids\n"+
		"0,600.000,5.000,\"[0,1]\"\n1000,1100.000,1000.000,\"[0,2,3]\"\n")
	if got, want := requests(t, trace, Selection{}), "0s 600/5/0, 1s 1100/1000/512"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
