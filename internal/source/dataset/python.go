package dataset

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// pythonToken matches what Python writes otherwise than JSON: a string, a constant, or the
	// gap between two dictionaries, where NumPy prints no comma.
	pythonToken     = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|True|False|None|\}\s+\{`)
	pythonConstants = map[string]string{"True": "true", "False": "false", "None": "null"}
)

// pythonToJSON rewrites a list or a dictionary as pandas saves it in a cell. Other text gives invalid JSON.
func pythonToJSON(text string) string {
	return pythonToken.ReplaceAllStringFunc(text, func(token string) string {
		switch token[0] {
		case '\'', '"':
			return string(encode(unquotePython(token)))
		case '}':
			return "},{"
		}
		return pythonConstants[token]
	})
}

// unquotePython keeps a backslash that starts no escape, as Python does.
func unquotePython(quoted string) string {
	var text strings.Builder
	for rest := quoted[1 : len(quoted)-1]; rest != ""; {
		c, _, tail, err := strconv.UnquoteChar(rest, quoted[0])
		if err != nil {
			c = rune(rest[0])
			tail = rest[1:]
		}
		text.WriteRune(c)
		rest = tail
	}
	return text.String()
}
