package page

import (
	"fmt"
	"regexp"
	"strings"

	"loadgen/internal/support/safe"
)

// markup escapes what GitHub would make into formatting, a link, a mention or math.
var markup = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "[", `\[`, "]", `\]`, "|", `\|`, "~", `\~`, "#", `\#`, "$", `\$`,
	"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@&#8203;", "://", `\://`, "www.", `www\.`,
)

var listStart = regexp.MustCompile(`^(\d*)([-+=.)])( |$)`)

func escape(text string) string { return markup.Replace(safe.Line(text)) }

func paragraph(text string) string {
	return listStart.ReplaceAllString(escape(strings.TrimSpace(text)), `$1\$2$3`)
}

// Markdown lays the page out for a job summary. It has no figures.
func (p *Page) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "# %s\n\n%s\n\n", escape(p.Title), paragraph(p.Subtitle))
	if p.Banner != "" {
		fmt.Fprintf(&b, "> **%s**\n\n", escape(p.Banner))
	}
	for _, answer := range p.Answers {
		b.WriteString(paragraph(answer) + "\n\n")
	}
	if len(p.Doubts) > 0 {
		b.WriteString("## Reasons for doubt\n\n")
		for _, d := range p.Doubts {
			fmt.Fprintf(&b, "- **%s**, %s: %s\n", d.Kind(), escape(d.Where), escape(d.Text))
		}
		b.WriteString("\n")
	}
	for _, s := range p.Sections {
		if len(s.Table.Rows)+len(s.Notes) == 0 {
			continue
		}
		fmt.Fprintf(&b, "## %s\n\n%s", escape(s.Title), s.Table.markdown())
		for _, note := range s.Notes {
			b.WriteString(paragraph(note) + "\n\n")
		}
	}
	if len(p.Commands) > 0 {
		// An indented block has no fence that its text could close.
		b.WriteString("## Run it again\n\n    " + strings.ReplaceAll(safe.Lines(strings.Join(p.Commands, "\n")), "\n", "\n    ") + "\n")
	}
	return b.String()
}

// Kind names the doubt's weight.
func (d Doubt) Kind() string {
	if d.Grave {
		return "Invalid"
	}
	return "Warning"
}

func (t Table) markdown() string {
	if len(t.Rows) == 0 {
		return ""
	}
	var b strings.Builder
	line := func(cells []string) {
		for _, cell := range cells {
			b.WriteString("| " + escape(strings.TrimSpace(cell)) + " ")
		}
		b.WriteString("|\n")
	}
	line(t.Header)
	for column := range t.Header {
		b.WriteString(map[bool]string{true: "|---", false: "|--:"}[t.IsLeft(column)])
	}
	b.WriteString("|\n")
	for _, row := range t.Rows {
		line(row.Cells)
	}
	return b.String() + "\n"
}
