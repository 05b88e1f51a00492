package chart

import (
	"cmp"
	"slices"
	"strings"

	"loadgen/internal/support/thin"
	"loadgen/internal/support/units"
)

// A Hover is how a chart of lines shows its values.
type Hover int

const (
	// ByColumn lists the points that share the nearest X.
	ByColumn Hover = iota
	// ByStep suits series that share no X. At even steps, it lists the latest value of each.
	ByStep
	// ByPoint shows the Tip of the mark under the pointer.
	ByPoint
	// NoHover saves the bytes.
	NoHover
)

const (
	mostColumns = 120
	evenSteps   = 30
	// mostTabStops is the most columns of a chart that the keyboard visits.
	mostTabStops = 12
)

// halfOf returns the class that sends a tip to the other half of the chart, where it hides nothing and has room.
func halfOf(share float64) string {
	if share > 0.5 {
		return " far"
	}
	return ""
}

// drawColumns covers the chart with unseen columns, each of which reaches half-way to its neighbours.
func (l Lines) drawColumns(c *canvas, f frame) {
	places := l.columns(f.x)
	if len(places) == 0 {
		return
	}
	c.open("columns")
	from := 0.0
	for i, x := range places {
		to := 1.0
		if i+1 < len(places) {
			to = float64(unitsOf((f.x.at(x)+f.x.at(places[i+1]))/2)) / side
		}
		class := strings.TrimSpace(halfOf(f.x.at(x)))
		if len(places) <= mostTabStops {
			c.openRow(class, "width:"+percent(to-from), l.tipAt(x, f.x))
			c.close()
		} else {
			c.shape(class, "width:"+percent(to-from), l.tipAt(x, f.x))
		}
		from = to
	}
	c.close()
}

func (l Lines) columns(x scale) (places []float64) {
	switch l.Hover {
	case ByStep:
		for i := range evenSteps {
			places = append(places, x.valueAt((float64(i)+0.5)/evenSteps))
		}
	case ByColumn:
		for _, s := range l.Series {
			for _, p := range s.Points {
				places = append(places, p.X)
			}
		}
		slices.Sort(places)
	}
	return thin.Evenly(slices.Compact(places), mostColumns)
}

func (l Lines) tipAt(x float64, across scale) string {
	place := across.name(x)
	if l.Hover == ByStep {
		place = units.Round(x)
	}
	lines := []string{across.Label + ": " + place}
	for _, s := range l.Series {
		name := cmp.Or(strings.TrimSpace(s.Name+" "+s.Kind), l.Y.Label)
		for _, p := range l.pointsAt(s, x) {
			if p.exists() {
				lines = append(lines, name+": "+cmp.Or(p.Tip, units.Round(p.Y)))
			}
		}
	}
	return strings.Join(lines, "\n")
}

// pointsAt can return several, since a search may measure one load twice.
func (l Lines) pointsAt(s Series, x float64) (found []Point) {
	for _, p := range s.Points {
		switch {
		case l.Hover == ByStep && p.X <= x:
			found = append(found[:0], p)
		case p.X == x:
			found = append(found, p)
		}
	}
	return found
}
