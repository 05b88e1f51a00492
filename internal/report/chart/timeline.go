package chart

import (
	"fmt"
	"strings"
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
var stageStyles = []struct{ name, colour string }{
	Waiting:  {"waiting to be sent", "grey"},
	Prefill:  {"server queue and prefill", "c4"},
	Decoding: {"decoding", "c5"},
	Stalled:  {"stall", "c0"},
	Failed:   {"failed", "c1"},
}

// A Timeline has a row for each request, the first at the top.
type Timeline struct {
	Title, Caption string
	X              Axis
	Requests       []Request
}

// A Request is one row of a timeline.
type Request struct {
	Tip   string
	Spans []Span
}

// A Span is one stage of a request.
type Span struct {
	Stage    Stage
	From, To float64
}

// Draw implements Chart.
func (t Timeline) Draw() (Figure, bool) {
	if len(t.Requests) == 0 {
		return Figure{}, false
	}
	times := []float64{0}
	for _, r := range t.Requests {
		for _, span := range r.Spans {
			times = append(times, span.To)
		}
	}
	x := t.X.fit(times)
	figure := Figure{Title: t.Title, Quantity: "a row for each request, the earliest at the top", Caption: t.Caption}
	var c canvas
	c.open("plot timeline")
	c.openSVG(t.Title)
	for stage, style := range stageStyles {
		if steps := t.boxes(Stage(stage), x); steps != "" {
			c.path("solid "+style.colour, steps)
			figure.Legend = append(figure.Legend, Key{style.name, "bar " + style.colour})
		}
	}
	c.closeSVG()
	c.open("columns")
	for _, r := range t.Requests {
		c.shape("", "", r.Tip)
	}
	c.close()
	c.close()
	x.drawBelow(&c)
	figure.Drawing = c.markup()
	return figure, true
}

// boxes outlines every span of one stage. The shortest still gets a width that can be seen.
func (t Timeline) boxes(stage Stage, x scale) string {
	const leastWidth, filled = 2, 0.8
	rows := float64(len(t.Requests))
	height := max(unitsOf(filled/rows), 1)
	var steps strings.Builder
	for row, r := range t.Requests {
		for _, span := range r.Spans {
			if span.Stage == stage {
				left := unitsOf(x.at(span.From))
				width := max(unitsOf(x.at(span.To))-left, leastWidth)
				fmt.Fprintf(&steps, "M%d %dh%dv%dh-%[3]d", left, unitsOf(float64(row)/rows), width, height)
			}
		}
	}
	return steps.String()
}
