package traffic

import (
	"slices"
	"strings"

	"loadgen/internal/support/textfile"
)

// A fileFormat is a kind of trace. Its value is the name that users see.
type fileFormat string

// These are the formats of traces.
const (
	mooncakeFormat fileFormat = "Mooncake"
	azureFormat    fileFormat = "Azure"
	burstGPTFormat fileFormat = "BurstGPT"
	otherCSVFormat fileFormat = "CSV"
)

// jsonOpenings are the ways in which a file of JSON can start. A bracket alone
// is not enough, since a title or a plain prompt may begin with "[INST]" or "{name}".
var jsonOpenings = []string{`{"`, `{'`, `{}`, `[{`, `["`, `[]`, `[[{`, `[["`}

func looksLikeJSON(file *textfile.File) bool {
	return hasAnyPrefix(opening(file), jsonOpenings...)
}

// opening returns how a file starts, without white space and leading comments.
func opening(file *textfile.File) string {
	head, _ := file.Peek(file.Size())
	text := strings.TrimSpace(string(head))
	for isComment(text) {
		_, rest, _ := strings.Cut(text, "\n")
		text = strings.TrimSpace(rest)
	}
	return strings.Join(strings.Fields(text), "")
}

// isComment reports whether a line is a comment, or the fence of pasted Markdown.
func isComment(line string) bool {
	return hasAnyPrefix(line, "#", "//", "```")
}

func hasAnyPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
