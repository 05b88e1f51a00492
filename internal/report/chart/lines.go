package chart

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Lines is a chart of series over one axis.
type Lines struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	// Rules are horizontal limits.
	Rules []Rule
}

// A Series is one line. Series of one Group have one colour and symbol.
type Series struct {
	Name   string
	Group  int
	Dashed bool
	// Plain leaves the symbols off the line.
	Plain bool
	// Scatter leaves the line out, and Faint draws in grey whatever the group.
	Scatter, Faint bool
	Points         []Point
}

// A Point that is Doubtful is drawn as a cross, off the line.
type Point struct {
	X, Y     float64
	Doubtful bool
}

// A Rule is a named horizontal line.
type Rule struct {
	Name string
	Y    float64
}

// Draw returns false if there is nothing to draw.
func (l Lines) Draw() (Figure, bool) {
	figure := Figure{Title: l.Title, Caption: l.Caption}
	p := newPlot()
	var xs, ys []float64
	anyDoubtful := false
	for _, series := range l.Series {
		sound, doubtful := series.finitePoints()
		if len(sound) == 0 && len(doubtful) == 0 {
			continue
		}
		key := series.addTo(p, sound, doubtful)
		figure.Legend = append(figure.Legend, key)
		anyDoubtful = anyDoubtful || len(doubtful) > 0
		for _, point := range slices.Concat(sound, doubtful) {
			xs = append(xs, point.X)
			ys = append(ys, point.Y)
		}
	}
	if len(xs) == 0 {
		return figure, false
	}
	for _, rule := range l.Rules {
		ys = append(ys, rule.Y)
	}
	l.X.apply(&p.X, xs)
	l.Y.apply(&p.Y, ys)
	for _, rule := range l.Rules {
		key := rule.addTo(p)
		figure.Legend = append(figure.Legend, key)
	}
	if anyDoubtful {
		figure.Legend = append(figure.Legend, Key{Name: "× invalid", Color: "transparent"})
	}
	figure.SVG = render(p)
	return figure, true
}

// finitePoints returns the points that can be drawn, with the doubtful ones apart.
func (s Series) finitePoints() (sound, doubtful plotter.XYs) {
	for _, point := range s.Points {
		if !isFinite(point.X) || !isFinite(point.Y) {
			continue
		}
		xy := plotter.XY{X: point.X, Y: point.Y}
		if point.Doubtful {
			doubtful = append(doubtful, xy)
		} else {
			sound = append(sound, xy)
		}
	}
	return sound, doubtful
}

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// addTo plots the series' points, and returns its entry in the legend.
func (s Series) addTo(p *plot.Plot, sound, doubtful plotter.XYs) Key {
	ink := palette[s.Group%len(palette)]
	symbol := symbols[s.Group%len(symbols)]
	if s.Faint {
		ink = lightGrey
	}
	key := Key{Name: s.Name, Color: hex(ink), Dashed: s.Dashed, Lineless: s.Scatter}
	line := draw.LineStyle{Color: ink, Width: 1.4}
	marks := draw.GlyphStyle{Color: ink, Radius: 2.8, Shape: symbol.shape}
	if s.Dashed {
		line.Dashes = []vg.Length{4, 3}
		marks.Radius = 1.8
	}
	if s.Faint {
		marks.Radius = 1.5
	}
	if len(sound) > 1 && !s.Scatter {
		p.Add(&plotter.Line{XYs: sound, LineStyle: line})
	}
	// A single point makes no line, so it needs its symbol even in a plain series.
	if len(sound) == 1 || (len(sound) > 1 && !s.Plain) {
		p.Add(&plotter.Scatter{XYs: sound, GlyphStyle: marks})
		key.Symbol = symbol.text
	}
	if len(doubtful) > 0 {
		crosses := draw.GlyphStyle{Color: ink, Radius: 4, Shape: draw.CrossGlyph{}}
		p.Add(&plotter.Scatter{XYs: doubtful, GlyphStyle: crosses})
	}
	return key
}

// addTo draws the rule across a plot whose axes are set, and returns its entry in the legend.
func (r Rule) addTo(p *plot.Plot) Key {
	p.Add(&plotter.Line{
		XYs:       plotter.XYs{{X: p.X.Min, Y: r.Y}, {X: p.X.Max, Y: r.Y}},
		LineStyle: draw.LineStyle{Color: grey, Width: 1, Dashes: []vg.Length{1.5, 2}},
	})
	return Key{Name: r.Name, Color: hex(grey), Dashed: true}
}
