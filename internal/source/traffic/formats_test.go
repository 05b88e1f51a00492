package traffic

import (
	"maps"
	"strings"
	"testing"
)

const (
	azureHeader = "TIMESTAMP,ContextTokens,GeneratedTokens\n"
	azure       = azureHeader + "2023-11-16 18:15:46.6805900,374,44\n2023-11-16 18:15:50.1805900,1396,109\n"
	azureRows   = "0s 374/44/0, 3.5s 1396/109/0"
	burstHeader = "Timestamp,Request tokens,Response tokens\n"
	semicolons  = "Timestamp;Request tokens;Response tokens\n"
)

var mooncake = mooncakeRow(1000, 1200, 10, "0,1,2") + mooncakeRow(2500, 1100, 1, "0,1,3")

const mooncakeRows = "0s 1200/10/0, 1.5s 1100/1/1024"

func TestTraceFormatsHoweverSaved(t *testing.T) {
	ways := maps.Clone(savings)
	ways["fenced"] = fenced
	ways["upper case"] = strings.ToUpper
	ways["comment"] = func(s string) string { return "# exported on Monday\n" + s }
	for _, c := range []struct{ format, content, want string }{
		{"Mooncake", mooncake, mooncakeRows},
		{"Azure", azure, azureRows},
		{"vidur", "arrived_at,num_prefill_tokens,num_decode_tokens\n0.0,374,44\n3.5,1396,109\n", azureRows},
		{
			format: "BurstGPT",
			content: "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type\n" +
				"5,a,1,ChatGPT,472,18,490,Conversation log\n" +
				"45,,1,GPT-4,1087,0,1087,API log\n" +
				"118.5,b,2,GPT-4,417,276,693,API log\n",
			want: "0s 472/18/0, 1m53.5s 417/276/0",
		},
	} {
		for way, save := range ways {
			trace := openTrace(t, save(c.content))
			if got := requests(t, trace, Selection{}); trace.Format != c.format || got != c.want {
				t.Errorf("%s, %s: got %s %s, want %s", c.format, way, trace.Format, got, c.want)
			}
		}
	}
}

func TestTraceSpellings(t *testing.T) {
	const late = "0s 1/1/0, 19m39.5s 1/1/0"
	for _, c := range []struct{ name, content, want string }{
		{"semicolons and decimal commas", strings.NewReplacer(",", ";", ".", ",").Replace(azure), azureRows},
		{"tabs", strings.ReplaceAll(azure, ",", "\t"), azureRows},
		{"spaces", strings.ReplaceAll(azure, ",", " , "), azureRows},
		{"titles", "[draft] Azure \"code\" trace\nsep=,\n,,\n" + azure, azureRows},
		{
			name:    "zones",
			content: azureHeader + "2024-05-10 00:00:00+00:00,374,44\n2024-05-10T02:00:03.500000+02:00,1396,109\n",
			want:    azureRows,
		},
		{"month names", strings.ReplaceAll(azure, "2023-11-16", "16 Nov 2023"), azureRows},
		{"the day first", azureHeader + "30/11/2023 23:59:58,374,44\n01/12/2023 00:00:01.5,1396,109\n", azureRows},
		{"the month first", azureHeader + "11/30/2023 23:59:58,374,44\n12/1/2023 0:00:01.5,1396,109\n", azureRows},
		{"seconds for dates", azureHeader + "0,374,44\n3.5,1396,109\n", azureRows},
		{
			name:    "moved columns, unsorted",
			content: "n,GeneratedTokens,TIMESTAMP,ContextTokens,\n1,109,13.5,\"1,396\",\n2,44.0,10,374,\n",
			want:    azureRows,
		},
		{"points for thousands", semicolons + "5,5;1;1\n1.185;1;1\n", late},
		{"commas for thousands", burstHeader + "5.5,1,1\n\"1,185\",1,1\n", late},
		{"both marks", semicolons + "5,5;1;1\n1.185,0;1;1\n", late},
		{"spaces for thousands", semicolons + "5,5;1;1\n1\u00a0185;1;1\n", late},
		{"three decimals", semicolons + "1;1;1\n1.185;1;1\n", "0s 1/1/0, 185ms 1/1/0"},
		{"JSON array", "[" + strings.Replace(mooncake, "\n", ",", 1) + "]", mooncakeRows},
		{"pretty JSON", strings.ReplaceAll(mooncake, ",", ",\n  "), mooncakeRows},
		{"joined JSON files", strings.ReplaceAll(mooncake, "{", "\ufeff{"), mooncakeRows},
		{
			name: "Mooncake as CSV",
			content: "timestamp,input_length,output_length,hash_ids\n" +
				"0,1200,10,\"[0, 1, 2]\"\n" +
				"1500,1100,1,\"[0, 1, 3]\"\n",
			want: mooncakeRows,
		},
		{
			name: "BurstGPT as JSON",
			content: `{"Timestamp":0,"Request tokens":374,"Response tokens":44}` +
				`{"Timestamp":3.5,"Request tokens":1396,"Response tokens":109}`,
			want: azureRows,
		},
		{
			name: "Bailian counts seconds",
			content: `{"parent_chat_id":-1,"timestamp":0,"input_length":40,"output_length":1,"hash_ids":[1,2,3]}
			{"parent_chat_id":0,"timestamp":61.114,"input_length":50,"output_length":1,"hash_ids":[1,2,4,5]}`,
			want: "0s 40/1/0, 1m1.114s 50/1/32",
		},
	} {
		if got := requests(t, openTrace(t, c.content), Selection{}); got != c.want {
			t.Errorf("%s: %q: got %s, want %s", c.name, c.content, got, c.want)
		}
	}
}

func TestSkippedRowsAreCounted(t *testing.T) {
	got := openTrace(t, burstHeader+"1,5,0\n2,5,0\n3,0,5\n,,\n# note\n"+burstHeader+"4,5,5\n").Skipped
	want := Skips{
		"no output tokens (a failed request)": 2,
		"no input tokens":                     1,
		"empty":                               1,
		"a comment":                           1,
		"a repeated header":                   1,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBrokenTraces(t *testing.T) {
	const (
		regroup = "; save the column with a point and no grouping"
		either  = " could have a decimal mark or a thousands separator" + regroup
	)
	long := zipped(strings.Repeat(mooncake, 1000))
	for _, c := range []struct{ content, want string }{
		{"\n\n", ": the file is empty"},
		{azureHeader, ": the trace has no request with both input and output tokens"},
		{
			content: "a,b\n1,2\n",
			want: ":1: no trace header was found; expected TIMESTAMP,ContextTokens,GeneratedTokens (Azure), " +
				"Timestamp,Request tokens,Response tokens (BurstGPT), " +
				"arrived_at,num_prefill_tokens,num_decode_tokens (vidur) or JSON lines (Mooncake); " +
				"a table without times goes to --dataset",
		},
		{
			content: "timestamp,input_tokens,prompt_tokens,output_tokens\n",
			want:    ":1: two columns could be the same thing (the time, or a token count); remove one",
		},
		{"Title\n\n" + burstHeader + "\n1,n/a,1\n", `:5: the input length "n/a" is not a whole number of tokens`},
		{burstHeader + "1,5,-1\n", `:2: the output length "-1" is not a whole number of tokens`},
		{burstHeader + "1,5.5,1\n", `:2: the input length "5.5" is not a whole number of tokens`},
		{
			content: burstHeader + "1,300.000,1\n",
			want: `:2: the input length "300.000" could have a decimal mark or a thousands separator; ` +
				`save the column as plain whole numbers`,
		},
		{
			content: burstHeader + "1,1,396,1\n",
			want:    ":2: the row has 4 cells but the header has 3; quote cells that hold the separator",
		},
		{burstHeader + "1,1\n", ":2: the row has 2 cells but the header has 3; quote cells that hold the separator"},
		{burstHeader + "1,\"1,1\n", `:2: extraneous or missing " in quoted-field`},
		{burstHeader + "#DIV/0!,1,1\n", `:2: the time "#DIV/0!" is neither a date nor a number`},
		{burstHeader + "\"1,185\",1,1\n", `:2: the time "1,185"` + either},
		{semicolons + "950;1;1\n1.020;1;1\n", `:3: the time "1.020"` + either},
		{
			content: semicolons + "1.020;1;1\n5,5;1;1\n",
			want:    `:3: the time "5,5" has another decimal mark than earlier rows` + regroup,
		},
		{azure + "7,1,1\n", `:4: the time "7" is a number, but earlier rows have a date; write all alike, ` +
			`or give --trace-unit if all are numbers`},
		{
			content: azure + "0001-01-01 00:00:00,1,1\n",
			want:    `:4: the time "0001-01-01 00:00:00" is decades away from the first row's`,
		},
		{
			content: azureHeader + "01/02/2024 10:00:00,1,1\n",
			want: `:2: the time "01/02/2024 10:00:00" could have the day or the month first; ` +
				`save times like 2023-11-16 18:15:46.680`,
		},
		{
			content: azureHeader + "15:46.7,1,1\n",
			want: `:2: the time "15:46.7" is not a date like 2023-11-16 18:15:46.680; ` +
				`a spreadsheet may have shortened it`,
		},
		{
			content: azureHeader + "45422.99983,1,1\n",
			want: `:2: the time "45422.99983" could be seconds or a spreadsheet's count of days; ` +
				"save times like 2023-11-16 18:15:46.680, or give --trace-unit s",
		},
		{
			content: `{"prompt":"hi"}`,
			want: ":1: the row has no timestamp; " +
				"a Mooncake trace has timestamp, input_length, output_length and hash_ids (prompts go to --dataset)",
		},
		{mooncake + `{"timestamp":1`, ":3: the entry is not closed, so the file is cut short or a } is missing"},
		{
			content: mooncake + `{"timestamp":NaN}`,
			want:    ":3: this is not valid JSON: invalid character 'N' looking for beginning of value",
		},
		{mooncake + "{\"time\n", ":3: a string is not closed before the end of its line"},
		{mooncake + "// note\né", ":4: expected a JSON object, which starts with {, but found 'é'"},
		{
			content: `{"timestamp":1,"input_length":1.234,"output_length":1}`,
			want:    ":1: the input_length 1.234 is not a whole number of tokens",
		},
		{
			content: mooncake + `{"timestamp_s":3,"input_length":1,"output_length":1}`,
			want: `:3: the time is in "timestamp_s", but earlier rows have it in "timestamp"; ` +
				`give all rows one unit`,
		},
		{
			content: burstHeader + "1760000000,1,1\n1760000000500,1,1\n",
			want:    ": in seconds, the times span more than a century; check them, and --trace-unit",
		},
		{"[" + mooncake, ":3: the array is not closed, so the file is cut short; copy it again"},
		{mooncakeRow(0, 600, 1, "1,null"), ":1: hash_ids must be a list of numbers or names, like [0, 1, 2]"},
		{
			content: mooncake + mooncakeRow(0, 40, 1, "1,2,3"),
			want:    ":3: 3 hash_ids for 40 tokens fit no block size that the rows above have",
		},
		{long[:len(long)-4], ":2001: the file is cut short; copy or download it again"},
	} {
		path := write(t, c.content)
		_, err := OpenTrace(path, 0)
		wantRefusal(t, c.content, err, path, c.want)
	}
	dir := t.TempDir()
	_, err := OpenTrace(dir, 0)
	wantRefusal(t, "a folder", err, dir,
		" is not a regular file; a trace is read several times, so save it first (gzip is fine)")
}

func FuzzFiles(f *testing.F) {
	for _, seed := range []string{
		mooncake,
		azure,
		semicolons + "5,5;1.200;1\n",
		fenced(mooncake),
		"plain\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		path := write(t, content)
		trace, err := OpenTrace(path, 0)
		if err != nil {
			return
		}
		stats, err := trace.Describe(Selection{})
		if err != nil || stats.Span < 0 || stats.ReusableTokens > stats.InputTokens {
			t.Errorf("%q: got %+v (%v), want a trace that opens to be described", content, stats, err)
		}
	})
}
