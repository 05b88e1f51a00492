package chart

import (
	"image/color"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Stage is what a request was doing.
type Stage int

// The stages. Later ones are drawn over earlier ones.
const (
	Waiting Stage = iota
	Prefill
	Decoding
	Stalled
	Failed
)

var stages = []struct {
	name string
	ink  color.RGBA
}{
	{"waiting to be sent", color.RGBA{0x99, 0x99, 0x99, 0xff}}, {"server queue and prefill", palette[4]},
	{"decoding", palette[5]}, {"stall", palette[6]}, {"failed", palette[1]},
}

// A Timeline has a row for each request, the first at the top.
type Timeline struct {
	Title, Caption string
	X              Axis
	Bars           []Bar
}

// A Bar is one stage of the request in a row, counted from 1.
type Bar struct {
	Row      int
	Stage    Stage
	From, To float64
}

// Draw returns false if there is nothing to draw.
func (t Timeline) Draw() (Figure, bool) {
	f, p := Figure{Title: t.Title, Caption: t.Caption}, newPlot()
	if len(t.Bars) == 0 {
		return f, false
	}
	ends, rows := []float64{0}, 0
	for _, bar := range t.Bars {
		ends, rows = append(ends, bar.To), max(rows, bar.Row)
	}
	for stage, look := range stages {
		if slices.ContainsFunc(t.Bars, func(b Bar) bool { return b.Stage == Stage(stage) }) {
			f.Legend = append(f.Legend, Key{Name: look.name, Color: hex(look.ink), Symbol: "█"})
		}
	}
	p.Add(t)
	t.X.apply(&p.X, ends)
	var ticks plot.ConstantTicks
	for row := 1; row <= rows; row += (rows + 7) / 8 {
		ticks = append(ticks, plot.Tick{Value: float64(row), Label: strconv.Itoa(row)})
	}
	p.Y.Label.Text, p.Y.Min, p.Y.Max, p.Y.Tick.Marker = "request", 0.5, float64(rows)+0.5, ticks
	p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
	f.SVG = render(p, 215)
	return f, true
}

// Plot implements plot.Plotter.
func (t Timeline) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, bar := range t.Bars {
		top, bottom := y(float64(bar.Row)-0.4), y(float64(bar.Row)+0.4)
		left := x(bar.From)
		right := max(x(bar.To), left+0.3)
		c.FillPolygon(stages[bar.Stage].ink, []vg.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}})
	}
}
