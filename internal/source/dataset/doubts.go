package dataset

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
)

// idLike matches one short word with a digit in it.
var idLike = regexp.MustCompile(`^[\w.-]{0,40}\d[\w.-]{0,40}$`)

func (r *reader) countBareList(value gjson.Result, f fields) {
	if value.IsArray() && f.has("turns") && isText(value.Get("1")) && idLike.MatchString(value.Get("0").Str) {
		r.listsLedByID++
	}
}

// doubts says in which ways the entries, all of which have been read, may have been misunderstood.
func (r *reader) doubts() (all []string) {
	// A model's answers are much longer than the questions, and every second prompt of a list is not.
	if r.questionBytes > 0 && 2*r.answerBytes < 3*r.questionBytes {
		all = append(all, `the texts under "data" were read as questions and answers in turn, as UltraChat has them; `+
			`if each is a prompt, name the list "prompts"`)
	}
	if r.listsLedByID > 0 && r.listsLedByID >= r.records {
		all = append(all, "each list was read as the turns of a conversation, but starts with what looks like an id; "+
			`if they are rows, save them with their columns' names, as pandas' orient="records" does`)
	}
	if r.layout == traffic.Table && len(r.LeftOut) > 0 && strings.EqualFold(filepath.Ext(r.Path), ".txt") {
		all = append(all, fmt.Sprintf("it was read as a table, with the prompts in the column %s; if each line is "+
			"a prompt, add a first line with the one word prompt", r.Sent))
	}
	if len(r.wordless) > 0 {
		all = append(all, fmt.Sprintf(`some messages have no content, but have %s; if the text is there, `+
			`name that field "content"`, r.wordless))
	}
	return all
}
