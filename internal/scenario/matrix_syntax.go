package scenario

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The errors here do not quote a value, since it may be a secret.

// splitValues reads the values of one key of a matrix. Commas separate them, except
// inside brackets and in a value that is in quotes. There, a doubled quote stands for one.
func splitValues(text string) (values []string, err error) {
	for {
		text = strings.TrimSpace(text)
		cut := cutBare
		if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
			cut = cutQuoted
		}
		var value string
		value, text, err = cut(text)
		if err != nil {
			return nil, fmt.Errorf("value %d %w", len(values)+1, err)
		}
		values = append(values, value)
		if text == "" {
			return values, nil
		}
		text = text[1:]
	}
}

// cutBare returns the first value, and the rest from its comma on.
func cutBare(text string) (value, rest string, err error) {
	depth := 0
	inString := false
	end := 0
	for ; end < len(text) && (text[end] != ',' || depth > 0); end++ {
		switch c := text[end]; {
		case inString && c == '\\':
			end++
		case c == '"' && depth > 0:
			inString = !inString
		case inString:
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth = max(depth-1, 0)
		}
	}
	if depth > 0 {
		return "", "", errors.New("has a bracket that is never closed; close it, or put the value in quotes")
	}
	value = strings.TrimSpace(text[:end])
	if value == "" {
		return "", "", errors.New("is empty; list the values like 16,64,256")
	}
	return value, text[end:], nil
}

// cutQuoted is cutBare for a text that starts with a quote.
func cutQuoted(text string) (value, rest string, err error) {
	quote := text[:1]
	var parts []string
	for rest = text; strings.HasPrefix(rest, quote); {
		var part string
		var isClosed bool
		part, rest, isClosed = strings.Cut(rest[1:], quote)
		if !isClosed {
			return "", "", errors.New("has a quote that is never closed; close it")
		}
		parts = append(parts, part)
	}
	rest = strings.TrimSpace(rest)
	if rest != "" && rest[0] != ',' {
		return "", "", errors.New("goes on after its closing quote; put all of it in the other kind of quotes")
	}
	return strings.Join(parts, quote), rest, nil
}

// quoteValue writes a value so that splitValues reads it back.
func quoteValue(value string) string {
	if read, err := splitValues(value); err == nil && len(read) == 1 && read[0] == value {
		return value
	}
	return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`
}

// axisText spells one entry of a scenario's matrix as it would be typed after --matrix.
func axisText(name string, values *yaml.Node) (string, error) {
	k, _, err := lookUpParam(name)
	if err != nil {
		return "", err
	}
	if values.Kind != yaml.SequenceNode {
		if values.Kind != yaml.ScalarNode || values.Tag == "!!null" {
			return "", fmt.Errorf("%s takes a list of values, such as [16, 64]", name)
		}
		return name + "=" + values.Value, nil
	}
	quoted := make([]string, len(values.Content))
	for i, item := range values.Content {
		value, err := valueText(k, unalias(item))
		if err != nil {
			return "", fmt.Errorf("%s: value %d: %w", name, i+1, err)
		}
		quoted[i] = quoteValue(value)
	}
	return name + "=" + strings.Join(quoted, ","), nil
}

// valueText spells one value of a key in a matrix.
func valueText(k key, n *yaml.Node) (string, error) {
	if n.Tag == "!!null" {
		return "", errors.New("it is empty; give a value")
	}
	texts, err := textsOf(k, n)
	switch {
	case err != nil:
		return "", err
	case k.name == varKey && n.Kind != yaml.ScalarNode:
		return "", errors.New("a variable takes plain text; put it in quotes")
	case k.name == "serve" && len(texts) > 1:
		return "", errors.New("a value is one command; to vary several, give them under serve and use a var.NAME")
	case k.is(additive):
		return strings.Join(texts, "\n"), nil
	}
	return strings.Join(texts, ","), nil
}
