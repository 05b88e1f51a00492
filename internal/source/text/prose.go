package text

import (
	_ "embed"
	"math/rand/v2"
	"strconv"
	"strings"
)

// grammar is what the built-in prose is made from. Its first lines explain its form.
//
//go:embed prose.txt
var grammar string

// Rules maps a name to the things that can stand in its place.
type rules map[string][]string

// parseGrammar returns the rules that hold everywhere, and those of each topic.
func parseGrammar() (common rules, topics []rules) {
	common = rules{}
	current := common
	name := ""
	for line := range strings.Lines(grammar) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		if strings.HasPrefix(line, "[") {
			current = rules{}
			topics = append(topics, current)
			continue
		}
		if !strings.HasPrefix(line, " ") {
			name, line, _ = strings.Cut(line, ":")
		}
		for choice := range strings.SplitSeq(line, "|") {
			if choice = strings.TrimSpace(choice); choice != "" {
				current[name] = append(current[name], choice)
			}
		}
	}
	return common, topics
}

// An author writes paragraphs, each on one topic and about a few people.
type author struct {
	random        *rand.PCG
	common, topic rules
	// cast holds what the names that start with a capital stand for in this paragraph.
	cast map[string]string
}

// writeProse returns up to so many bytes. Saved session sets depend on them, so they never change.
func writeProse(size int) string {
	common, topics := parseGrammar()
	a := author{random: rand.NewPCG(1, 2), common: common}
	var prose strings.Builder
	prose.Grow(size)
	for {
		a.topic = topics[a.below(len(topics))]
		paragraph := a.paragraph()
		if prose.Len()+len(paragraph) > size {
			return prose.String()
		}
		prose.WriteString(paragraph)
	}
}

func (a *author) below(n int) int { return int(a.random.Uint64() % uint64(n)) }

func (a *author) paragraph() string {
	a.cast = map[string]string{}
	sentences := []string{a.sentence("{opening}")}
	for range 2 + a.below(6) {
		sentences = append(sentences, a.sentence("{sentence}"))
	}
	return strings.Join(sentences, " ") + "\n\n"
}

func (a *author) sentence(pattern string) string {
	words := strings.Fields(string(a.expand(nil, pattern)))
	for i, word := range words[:len(words)-1] {
		if strings.TrimPrefix(word, `"`) == "a" && strings.ContainsAny(words[i+1][:1], "aeiou") {
			words[i] += "n"
		}
	}
	text := strings.Join(words, " ")
	first := len(text) - len(strings.TrimPrefix(text, `"`))
	return strings.ToUpper(text[:first+1]) + text[first+1:]
}

// expand appends a pattern with something in place of each name in braces.
func (a *author) expand(text []byte, pattern string) []byte {
	for {
		before, rest, hasName := strings.Cut(pattern, "{")
		text = append(text, before...)
		if !hasName {
			return text
		}
		name, after, _ := strings.Cut(rest, "}")
		text = a.replace(text, name)
		pattern = after
	}
}

func (a *author) replace(text []byte, name string) []byte {
	if name == "year" {
		return strconv.AppendInt(text, int64(1880+a.below(140)), 10)
	}
	if known, found := a.cast[name]; found {
		return append(text, known...)
	}
	// A topic's own words are twice as likely as each of the common ones.
	own, common := a.topic[name], a.common[name]
	pick := a.below(2*len(own) + len(common))
	start := len(text)
	if pick < len(common) {
		text = a.expand(text, common[pick])
	} else {
		text = a.expand(text, own[(pick-len(common))/2])
	}
	if name[0] <= 'Z' {
		a.cast[name] = string(text[start:])
	}
	return text
}
