package source

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"loadgen/internal/analysis"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/source/text"
	"loadgen/internal/support/corpus"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/lengths"
	"loadgen/internal/support/units"
	"loadgen/pkg/workload"
)

// This file has what every source does for --text.

// A quoting says what a source's generated prompts are made of. The zero quoting is random words.
type quoting struct {
	text *text.Text
	// longest is the most tokens that one prompt quotes, with its later turns.
	longest int
}

// openText returns nil for random words.
func (o *Opener) openText(source string) (*text.Text, error) {
	if source == scenario.Words {
		return nil, nil
	}
	return o.texts.get(source, func() (*text.Text, error) {
		t, err := text.Open(source)
		if err != nil {
			return nil, exit.Errorf(exit.BadInput, "--text takes words, prose or a file: %w", err)
		}
		o.tellOfText(t)
		return t, nil
	})
}

func (o *Opener) tellOfText(t *text.Text) {
	if t.IsCut {
		o.Printf("%s: prompts quote its first %s", t.Source, units.Size(float64(t.Bytes)))
	}
	if t.Defused > 0 {
		o.Printf("%s: put a space into %s that a server could read as a special token",
			t.Source, units.Plural(t.Defused, "tag"))
	}
	if t.Dropped > 0 {
		o.Warnf(analysis.IgnoredInput, "%s: left out %s of control characters or broken UTF-8",
			t.Source, units.Plural(t.Dropped, "byte"))
	}
	if t.IsGarbled {
		o.Warnf(analysis.AmbiguousInput, "%s is not UTF-8, and makes no sense as Windows-1252; convert it to UTF-8",
			t.Source)
	}
}

// quote makes the source's prompts of what --text names.
func (b *base) quote() (err error) {
	b.quoting.longest = b.longestGenerated()
	b.quoting.text, err = b.opener.openText(b.settings.Text)
	return err
}

// quoteUpTo is for a source whose file has the lengths. Longest is 0 if that has only prompts of its own.
func (b *base) quoteUpTo(longest int, path string) {
	b.quoting.longest = longest
	if longest == 0 && b.quoting.text != nil {
		b.quoting.text = nil
		b.opener.Warnf(analysis.IgnoredSetting,
			"--text has no effect: the prompts of %s are given, not generated", path)
	}
}

// longestGenerated returns the tokens that are generated for the longest conversation of the source's lengths.
// Where turns are drawn, that is one in a hundred, since no run meets the longest of every draw together.
func (b *base) longestGenerated() int {
	if t := b.settings; t.TurnCounts.Varies() {
		return lengths.Longest(b.inputs) + (t.TurnCounts.Quantile(0.99)-1)*int(t.TurnTokens.Mean())
	}
	_, turnTokens := b.settings.TurnTokens.Bounds()
	return lengths.Longest(b.inputs) + (b.settings.Turns-1)*turnTokens
}

// DescribeText returns the dry run's lines about what generated prompts are made of.
func (b *base) DescribeText() []string {
	t := b.quoting.text
	if t == nil {
		return nil
	}
	tokens := t.RoughTokens()
	line := fmt.Sprintf("text: %s, %s or roughly %d tokens", t.Source, units.Size(float64(t.Bytes)), tokens)
	if tokens < b.quoting.longest {
		line += fmt.Sprintf("; a prompt of %d would repeat it", b.quoting.longest)
	}
	return []string{line}
}

func (b *base) resolveText(r *scenario.Resolved) {
	t := b.quoting.text
	if t == nil {
		return
	}
	r.SetDigest("text", t.Digest)
	// Random words have no digest, so they are told from a text by its name.
	switch name := filepath.Base(t.Source); {
	case name == scenario.Words:
		r.SetValue("text", "./"+name)
	case !b.settings.Given("text"):
		r.SetValue("text", name)
	}
}

// learnText finds out what the text costs the server, unless an earlier round has.
func (b *base) learnText(ctx context.Context, server Server, found *rundir.Target) (err error) {
	t := b.quoting.text
	if t == nil || found.Text != nil {
		return nil
	}
	limit := found.ContextLimit()
	survey := text.Survey{
		Model:      found.Servers[0].Model,
		Vocabulary: found.Vocabulary,
		Longest:    min(b.quoting.longest, cmp.Or(limit, b.quoting.longest)),
		Context:    limit,
	}
	survey.IsUncounted = found.Calibration == rundir.Assumed
	key := fmt.Sprintf("%q %q %s %#v", b.settings.Name, b.settings.URLs, t.Digest, survey)
	survey.Server = server
	found.Text, err = b.opener.surveys.get(key, func() (*rundir.Text, error) { return t.Measure(ctx, survey) })
	if err != nil {
		return fmt.Errorf("--text: counting its tokens: %w", err)
	}
	return nil
}

// corpus returns what prompts are made of, with the costs that were found for the source's text, if it has one.
func (b *base) corpus(v rundir.Vocabulary, costs *rundir.Text, salt string) (*workload.Corpus, error) {
	t := b.quoting.text
	switch {
	case t == nil && costs == nil:
		return b.opener.corpus(v, salt)
	case t == nil || costs == nil || t.Digest != costs.Digest:
		return nil, exit.Errorf(exit.BadInput,
			"--text is not what this run began with; put it back, or start a new run")
	}
	book, err := b.opener.books.get(fmt.Sprint(*costs), func() (*corpus.Book, error) { return t.Priced(costs) })
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--text: %w", err)
	}
	b.manner.Template.Escaped = book.Escaped()
	b.warnOfShortText(book, costs)
	// The sessions of two texts are different sessions, with ids of their own.
	words, err := b.opener.corpus(v, salt+string(t.Digest))
	if err != nil {
		return nil, err
	}
	quoting, err := (*corpus.Corpus)(words).Quoting(book)
	return (*workload.Corpus)(quoting), err
}

func (b *base) warnOfShortText(book *corpus.Book, costs *rundir.Text) {
	longest := min(b.quoting.longest, cmp.Or(b.contextLimit, b.quoting.longest))
	if book.Tokens() >= longest {
		return
	}
	remedy := "use a longer file, or --text prose"
	switch t := b.quoting.text; {
	case costs.IsEstimated() && costs.Words < t.Words():
		remedy = "no more of it is counted for a server that has no /tokenize"
	case t.IsCut || t.Source == scenario.Prose:
		remedy = "no more of a text is used"
	}
	b.opener.Warnf(analysis.RepeatedText, "--text %s gives %d tokens, so a prompt of %d repeats itself, which "+
		"flatters speculation from n-grams; %s", b.quoting.text.Source, book.Tokens(), longest, remedy)
}

// adoptText gives the sessions the text of the named set, and refuses any other.
func (s *sessions) adoptText() (err error) {
	if s.named == nil {
		return s.agreeOnText()
	}
	was, saved := scenario.Words, s.named.Text
	if saved != nil {
		was = saved.Source
	}
	refuse := func(format string, args ...any) error {
		return exit.Errorf(exit.BadInput, "--session-set: %s was made of --text %s, %s, or name a new set",
			s.settings.SessionSet, was, fmt.Sprintf(format, args...))
	}
	if !s.settings.Given("text") {
		s.quoting.text, err = s.opener.openText(was)
		if err != nil {
			return refuse("which cannot be read; say with --text where that file is now")
		}
	}
	switch now := s.quoting.text; {
	case now == nil && saved == nil, now != nil && saved != nil && now.Digest == saved.Digest:
		return nil
	case now != nil && now.Source == was:
		return refuse("which has changed since; put its content back")
	}
	return refuse("not %s; drop --text", s.settings.Text)
}

// agreeOnText holds the targets that are going to create one named set to one text.
func (s *sessions) agreeOnText() error {
	planned := s.opener.newSets[s.settings.SessionSet]
	own := s.quoting.text
	switch {
	case planned == nil:
	case !planned.hasText:
		planned.text = own
		planned.hasText = true
	case !s.settings.Given("text"):
		s.quoting.text = planned.text
	case (own == nil) != (planned.text == nil), own != nil && own.Digest != planned.text.Digest:
		return exit.Errorf(exit.BadInput,
			"--session-set: %s cannot be made of two texts; give each --text a set of its own", s.settings.SessionSet)
	}
	return nil
}
