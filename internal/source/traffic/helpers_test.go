package traffic

import (
	"fmt"
	"strings"
	"testing"

	"loadgen/internal/support/exit"
	"loadgen/internal/testkit/testfile"
	"loadgen/pkg/workload"
)

var (
	write  = testfile.Write
	zipped = testfile.Zipped
)

// savings are ways to save any text file that leave its meaning alone.
var savings = map[string]func(string) string{
	"clean":            func(s string) string { return s },
	"gzip":             zipped,
	"BOM and CRLF":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"CR":               func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"empty lines":      func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n \n") },
	"no final newline": func(s string) string { return strings.TrimSuffix(s, "\n") },
	"UTF-16": func(s string) string {
		encoded := []byte{0xff, 0xfe}
		for _, r := range s {
			encoded = append(encoded, byte(r), byte(r>>8))
		}
		return string(encoded)
	},
}

func fenced(s string) string { return "```\n" + s + "```\n" }

func mooncakeRow(ms, input, output int, ids string) string {
	return fmt.Sprintf(`{"timestamp":%d,"input_length":%d,"output_length":%d,"hash_ids":[%s]}`+"\n",
		ms, input, output, ids)
}

func openTrace(t *testing.T, content string) *Trace {
	t.Helper()
	trace, err := OpenTrace(write(t, content), 0)
	if err != nil {
		t.Fatalf("%q: %v", content, err)
	}
	return trace
}

// requests lists a selection as "time input/output/reusable".
func requests(t *testing.T, trace *Trace, s Selection) string {
	t.Helper()
	c, err := trace.open(s)
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	var all []string
	for {
		r, err := c.next()
		if isEOF(err) {
			return strings.Join(all, ", ")
		} else if err != nil {
			t.Fatal(err)
		}
		all = append(all, fmt.Sprintf("%v %d/%d/%d", r.at, r.input, r.output, r.reusable))
	}
}

// wantRefusal checks that err is bad input, worded as the path and then want.
func wantRefusal(t *testing.T, input string, err error, path, want string) {
	t.Helper()
	if exit.CodeOf(err) != exit.BadInput || err.Error() != path+want {
		t.Errorf("%.200q:\n got %v\nwant %s", input, err, path+want)
	}
}

// wordPrompts has one token for each word, and a template of the given size.
func wordPrompts(t *testing.T, overhead int) workload.Prompts {
	t.Helper()
	v := workload.Vocabulary{Overhead: overhead}
	for i := range 5000 {
		v.Pieces = append(v.Pieces, fmt.Sprintf(" w%d", i))
	}
	corpus, err := workload.NewCorpus(v, "salt")
	if err != nil {
		t.Fatal(err)
	}
	return workload.Prompts{Corpus: corpus, Name: "cell"}
}
