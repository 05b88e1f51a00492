// Package page lays out a report for a terminal, as Markdown or as HTML. All
// text in a Page is plain, and each layout escapes it in its own way.
package page

// A Page is a report, with its answer first.
type Page struct {
	Title, Subtitle string
	// Banner is something that no reader may miss.
	Banner string
	// Alarm says in a few words what has failed. HTML puts it at the top.
	Alarm   string
	Answers []string
	// Causes say why. Only HTML has them, under a heading of their own and in place of any Answers that say the same.
	Causes []string
	// Doubts are left out of the terminal's layout, since they go to standard error.
	Doubts []Doubt
	// BriefDoubts say the same in fewer words. HTML opens with them, and folds the others away.
	BriefDoubts []Doubt
	Sections    []Section
	// Commands are the shell commands that repeat the run.
	Commands []string
}

// A Doubt is a reason to mistrust some figures. A Grave one makes them invalid.
type Doubt struct {
	Grave       bool
	Where, Text string
}

// Kind names the doubt's weight.
func (d Doubt) Kind() string {
	if d.Grave {
		return "Invalid"
	}
	return "Warning"
}

// A Section has a table, notes or both.
type Section struct {
	Title string
	Table Table
	Notes []string
	// BacksAnswer puts it beside the answer, which on a terminal is at the end.
	BacksAnswer bool
}

// hasText reports whether the section has anything to show.
func (s Section) hasText() bool { return len(s.Table.Rows) > 0 || len(s.Notes) > 0 }

// Add appends the sections that have anything in them.
func (p *Page) Add(sections ...Section) {
	for _, s := range sections {
		if s.hasText() {
			p.Sections = append(p.Sections, s)
		}
	}
}
