package report

import (
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/page"
	"loadgen/internal/support/units"
)

// Doubts lists every reason to mistrust the findings, the grave ones first.
// Notes that differ only in their numbers share an entry.
func Doubts(f *compare.Findings) []page.Doubt {
	type namedRun struct {
		prefix string
		*analysis.Run
	}
	runs := []namedRun{{"", f.Run}}
	if f.Base != nil {
		base, candidate := compare.RunNames(f.Base, f.Run)
		runs = []namedRun{{candidate + ", ", f.Run}, {base + ", ", f.Base}}
	}
	grave := doubtList{isGrave: true}
	var mild doubtList
	grave.isBrief = f.IsMatrix()
	mild.isBrief = f.IsMatrix()
	for _, run := range runs {
		mild.add(run.prefix+"whole run", run.Warnings)
		for _, l := range run.Levels {
			grave.add(run.prefix+l.String(), l.Invalid)
			mild.add(run.prefix+l.String(), l.Warnings)
		}
	}
	return append(grave.doubts(), mild.doubts()...)
}

// A doubtList keeps the first note on each topic, and the places of all of them.
type doubtList struct {
	isGrave bool
	// isBrief counts the places after the first few, of which a matrix can have thousands.
	isBrief bool
	first   []analysis.Note
	places  map[analysis.Topic][]string
}

func (d *doubtList) add(place string, notes []analysis.Note) {
	if d.places == nil {
		d.places = map[analysis.Topic][]string{}
	}
	for _, note := range notes {
		if d.places[note.Topic] == nil {
			d.first = append(d.first, note)
		}
		d.places[note.Topic] = append(d.places[note.Topic], place)
	}
}

func (d *doubtList) doubts() (all []page.Doubt) {
	for _, note := range d.first {
		places := d.places[note.Topic]
		doubt := page.Doubt{Grave: d.isGrave, Where: places[0], Text: note.Message}
		if note.Touched != "" && !d.isGrave {
			doubt.Text += ". In doubt: " + note.Touched
		}
		if len(places) > 1 && d.isBrief {
			doubt.Text += ". Likewise at: " + units.FirstFew(places[1:])
		} else if len(places) > 1 {
			doubt.Text += ". Likewise at: " + strings.Join(places[1:], "; ")
		}
		all = append(all, doubt)
	}
	return all
}
