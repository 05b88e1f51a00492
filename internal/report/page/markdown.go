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

// listStart matches an opening that would make a paragraph into a list item or a heading's underline.
var listStart = regexp.MustCompile(`^(\d*)([-+=.)])( |$)`)

func escape(text string) string { return markup.Replace(safe.Line(text)) }

// paragraph escapes text that begins a line.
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
		if !s.hasText() {
			continue
		}
		fmt.Fprintf(&b, "## %s\n\n%s", escape(s.Title), s.Table.markdown())
		for _, note := range s.Notes {
			b.WriteString(paragraph(note) + "\n\n")
		}
	}
	if len(p.Commands) > 0 {
		// The commands go in an indented block, because their text could close a fenced one.
		const indent = "    "
		commands := safe.Lines(strings.Join(p.Commands, "\n"))
		b.WriteString("## Run it again\n\n")
		b.WriteString(indent + strings.ReplaceAll(commands, "\n", "\n"+indent) + "\n")
	}
	return b.String()
}

func (t Table) markdown() string {
	if len(t.Rows) == 0 {
		return ""
	}
	var b strings.Builder
	writeMarkdownRow(&b, t.Header)
	for column := range t.Header {
		if t.IsLeft(column) {
			b.WriteString("|---")
		} else {
			b.WriteString("|--:")
		}
	}
	b.WriteString("|\n")
	for _, row := range t.Rows {
		writeMarkdownRow(&b, row.Cells)
	}
	return b.String() + "\n"
}

func writeMarkdownRow(b *strings.Builder, cells []string) {
	for _, cell := range cells {
		b.WriteString("| " + escape(strings.TrimSpace(cell)) + " ")
	}
	b.WriteString("|\n")
}
