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

// These are the stages. Later ones are drawn over earlier ones.
const (
	Waiting Stage = iota
	Prefill
	Decoding
	Stalled
	Failed
)

// stageStyles gives each Stage its name in the legend and its colour.
var stageStyles = []struct {
	name string
	ink  color.RGBA
}{
	Waiting:  {"waiting to be sent", lightGrey},
	Prefill:  {"server queue and prefill", orange},
	Decoding: {"decoding", skyBlue},
	Stalled:  {"stall", nearBlack},
	Failed:   {"failed", vermilion},
}

const (
	maxRowTicks = 8
	// halfBarHeight is in rows.
	halfBarHeight = 0.4
	// minBarWidth is in points. It keeps the shortest stage visible.
	minBarWidth = 0.3
)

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
	figure := Figure{Title: t.Title, Caption: t.Caption}
	if len(t.Bars) == 0 {
		return figure, false
	}
	times := []float64{0}
	rows := 0
	for _, bar := range t.Bars {
		times = append(times, bar.To)
		rows = max(rows, bar.Row)
	}
	p := newPlot()
	p.Add(t)
	t.X.apply(&p.X, times)
	numberRows(&p.Y, rows)
	figure.Legend = t.legend()
	figure.SVG = render(p)
	return figure, true
}

// legend lists the stages that occur.
func (t Timeline) legend() []Key {
	var keys []Key
	for stage, style := range stageStyles {
		if slices.ContainsFunc(t.Bars, func(b Bar) bool { return b.Stage == Stage(stage) }) {
			keys = append(keys, Key{Name: style.name, Color: hex(style.ink), Symbol: "█"})
		}
	}
	return keys
}

// numberRows makes an axis count the requests from the top down.
func numberRows(axis *plot.Axis, rows int) {
	var ticks plot.ConstantTicks
	for row := 1; row <= rows; row += tickStride(rows, maxRowTicks) {
		ticks = append(ticks, plot.Tick{Value: float64(row), Label: strconv.Itoa(row)})
	}
	axis.Label.Text = "request"
	axis.Min = 0.5
	axis.Max = float64(rows) + 0.5
	axis.Tick.Marker = ticks
	axis.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
}

// Plot implements plot.Plotter.
func (t Timeline) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	for _, bar := range t.Bars {
		top := y(float64(bar.Row) - halfBarHeight)
		bottom := y(float64(bar.Row) + halfBarHeight)
		left := x(bar.From)
		right := max(x(bar.To), left+minBarWidth)
		corners := []vg.Point{{X: left, Y: top}, {X: right, Y: top}, {X: right, Y: bottom}, {X: left, Y: bottom}}
		c.FillPolygon(stageStyles[bar.Stage].ink, corners)
	}
}
