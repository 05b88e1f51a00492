// Package chart draws the report's figures as SVG, with gonum/plot.
package chart

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A Figure is a drawn chart. Its legend is kept apart, so that it covers no data.
type Figure struct {
	Title, Caption string
	SVG            template.HTML
	Legend         []Key
}

// A Key is one entry of a legend.
type Key struct {
	Name, Color, Symbol string
	Dashed              bool
}

// palette is Okabe and Ito's, which readers with any colour blindness can tell
// apart. Each colour also has its own symbol, for print.
var palette = []color.RGBA{
	{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
	{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x22, 0x22, 0x22, 0xff},
}

var symbols = []struct {
	text  string
	shape draw.GlyphDrawer
}{{"●", draw.CircleGlyph{}}, {"■", draw.BoxGlyph{}}, {"▲", draw.PyramidGlyph{}}, {"+", draw.PlusGlyph{}}}

var grey = color.RGBA{0x66, 0x66, 0x66, 0xff}

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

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
	Name          string
	Group         int
	Dashed, Plain bool // Plain has no symbols
	Points        []Point
}

// A Point that is Doubtful is drawn as a cross, off the line.
type Point struct {
	X, Y     float64
	Doubtful bool
}

// A Rule is a named value.
type Rule struct {
	Name string
	Y    float64
}

// Draw returns false if there is nothing to draw.
func (l Lines) Draw() (Figure, bool) {
	f, p := Figure{Title: l.Title, Caption: l.Caption}, newPlot()
	var xs, ys []float64
	crosses := false
	for _, s := range l.Series {
		var sound, doubtful plotter.XYs
		for _, point := range s.Points {
			if sum := point.X + point.Y; math.IsNaN(sum) || math.IsInf(sum, 0) {
				continue
			}
			if xs, ys = append(xs, point.X), append(ys, point.Y); point.Doubtful {
				doubtful = append(doubtful, plotter.XY{X: point.X, Y: point.Y})
			} else {
				sound = append(sound, plotter.XY{X: point.X, Y: point.Y})
			}
		}
		if len(sound)+len(doubtful) > 0 {
			f.Legend, crosses = append(f.Legend, s.add(p, sound, doubtful)), crosses || len(doubtful) > 0
		}
	}
	if len(xs) == 0 {
		return f, false
	}
	for _, rule := range l.Rules {
		ys = append(ys, rule.Y)
	}
	l.X.apply(&p.X, xs)
	l.Y.apply(&p.Y, ys)
	for _, rule := range l.Rules {
		line := &plotter.Line{XYs: plotter.XYs{{X: p.X.Min, Y: rule.Y}, {X: p.X.Max, Y: rule.Y}}}
		line.LineStyle = draw.LineStyle{Color: grey, Width: 1, Dashes: []vg.Length{1.5, 2}}
		p.Add(line)
		f.Legend = append(f.Legend, Key{Name: rule.Name, Color: hex(grey), Dashed: true})
	}
	if crosses {
		f.Legend = append(f.Legend, Key{Name: "× invalid", Color: "transparent"})
	}
	f.SVG = render(p, 215)
	return f, true
}

func (s Series) add(p *plot.Plot, sound, doubtful plotter.XYs) Key {
	ink, symbol := palette[s.Group%len(palette)], symbols[s.Group%len(symbols)]
	key := Key{Name: s.Name, Color: hex(ink), Dashed: s.Dashed}
	line := &plotter.Line{XYs: sound, LineStyle: draw.LineStyle{Color: ink, Width: 1.4}}
	marks := draw.GlyphStyle{Color: ink, Radius: 2.8, Shape: symbol.shape}
	if s.Dashed {
		line.Dashes, marks.Radius = []vg.Length{4, 3}, 1.8
	}
	if len(sound) > 1 {
		p.Add(line)
	}
	if len(sound) > 0 && (!s.Plain || len(sound) == 1) {
		p.Add(&plotter.Scatter{XYs: sound, GlyphStyle: marks})
		key.Symbol = symbol.text
	}
	if len(doubtful) > 0 {
		p.Add(&plotter.Scatter{XYs: doubtful, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: 4, Shape: draw.CrossGlyph{}}})
	}
	return key
}

func newPlot() *plot.Plot {
	p := plot.New()
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = face, face
		axis.Color, axis.Tick.Color, axis.Label.Padding, axis.Tick.Length = grey, grey, 4, 0
	}
	p.Y.Tick.Label.XAlign = -1.2 // room for a font that is wider than the one measured
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{0xc8}, color.Gray{0xc8}
	p.Add(grid)
	return p
}

var preamble = regexp.MustCompile(`(?s)^.*?<svg width="[^"]*" height="[^"]*"`)

// render returns SVG that takes its size from the page. The library escapes all text in it.
func render(p *plot.Plot, height vg.Length) template.HTML {
	canvas := vgsvg.New(380, height)
	p.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -4))
	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out) // a buffer takes it all
	return template.HTML(preamble.ReplaceAll(out.Bytes(), []byte(`<svg role="img"`)))
}

func distinct(values []float64) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}
