package scenario

import "strings"

// The values of --text that name no file. A file of such a name is written as ./words.
const (
	Words = "words"
	Prose = "prose"
)

func isTextKind(value string) bool {
	return strings.EqualFold(value, Words) || strings.EqualFold(value, Prose)
}

func (k key) namesNoFile(value string) bool { return k.name == "text" && isTextKind(value) }

func parseText(value string) (string, error) {
	value = strings.TrimSpace(value)
	if isTextKind(value) {
		return strings.ToLower(value), nil
	}
	return text(value)
}
