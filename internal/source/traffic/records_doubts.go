package traffic

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"loadgen/internal/support/units"
)

// signs are what a file's lines have shown of being something else than they were read as.
type signs struct {
	// lacksHeader is set if the file seems to be a table, but its first line was taken for a prompt.
	lacksHeader bool
	// comments counts the records that start with #.
	comments int
	// firstBroken is the first line that is not UTF-8, or 0.
	firstBroken int
	// plain counts the lines of plain text, and the others those of them that look like something else.
	plain, keyed, nested, logged, tagged int
}

var (
	// keyedLine and nestedLine match the lines of YAML or TOML.
	keyedLine  = regexp.MustCompile(`^\s*(- )?[a-z_]+(:( |$)| = )`)
	nestedLine = regexp.MustCompile(`^(\s+\S|- |\[\[?[a-z_.]+\]\]?$)`)
	taggedLine = regexp.MustCompile(`^\s*<(\?xml.*|/?[a-z_]{2,}( [^>]*)?|[a-z_]{2,}[ >].*</[a-z_]{2,})>$`)
)

func (s *signs) checkEncoding(text string, line int) {
	if s.firstBroken == 0 && !utf8.ValidString(text) {
		s.firstBroken = line
	}
}

func (s *signs) checkPlainLine(text string) {
	const enough = 1000
	if s.plain == enough {
		return
	}
	s.plain++
	if keyedLine.MatchString(text) {
		s.keyed++
	}
	if nestedLine.MatchString(text) {
		s.nested++
	}
	if taggedLine.MatchString(text) {
		s.tagged++
	}
	start, end := strings.IndexByte(text, '{'), strings.LastIndexByte(text, '}')
	if start > 0 && end > start && isJSONEntry(text[start:end+1]) {
		s.logged++
	}
}

// otherFormat names what a file of plain text seems to be instead, or returns "".
func (s *signs) otherFormat(extension string) string {
	switch {
	case s.plain == 0:
		return ""
	case 2*s.logged >= s.plain:
		return "a log with JSON in its lines"
	case extension == ".yaml", extension == ".yml", extension == ".toml",
		3*s.keyed >= s.plain && 2*s.nested >= s.plain-s.keyed && s.nested > 0:
		return "YAML or TOML"
	case extension == ".xml", 2*s.tagged > s.plain:
		return "XML"
	}
	return ""
}

// Doubts says in which ways the records so far may have been misread, and what to do about each.
func (f *RecordFile) Doubts() (all []string) {
	const convert = "convert it to UTF-8, for example with iconv -f GBK or -f CP1251"
	s := &f.signs
	add := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	switch {
	case f.file.IsGarbled:
		add("it is not UTF-8 and was read as Windows-1252, but its text seems to be in another script; %s", convert)
	case s.firstBroken > 0:
		add("line %d is the first that is not UTF-8, so such prompts are garbled; %s", s.firstBroken, convert)
	}
	if format := s.otherFormat(extensionOf(f.path)); format != "" {
		add("each line is sent whole as a prompt, but this looks like %s; convert it to JSON lines, "+
			"or make the first line the word prompt if the lines are prompts", format)
	}
	if s.comments > 0 {
		add("# starts no comment here, so prompts are taken from %s that it leads; remove any that are comments",
			units.Plural(s.comments, "line"))
	}
	if s.lacksHeader {
		add("no header names a prompt column, so every row is sent whole, the first too; " +
			"make the first line the word prompt")
	}
	return all
}
