// Package chart draws the report's figures as SVG, with gonum/plot.
package chart

import (
	"bytes"
	"fmt"
	"html/template"
	"image/color"
	"regexp"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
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
	Dashed, Lineless    bool
}

// These colours are Okabe and Ito's, which readers with any colour blindness can tell apart.
var (
	blue      = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	vermilion = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
	green     = color.RGBA{0x00, 0x9e, 0x73, 0xff}
	purple    = color.RGBA{0xcc, 0x79, 0xa7, 0xff}
	orange    = color.RGBA{0xe6, 0x9f, 0x00, 0xff}
	skyBlue   = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	nearBlack = color.RGBA{0x22, 0x22, 0x22, 0xff}
)

var (
	grey      = color.RGBA{0x66, 0x66, 0x66, 0xff}
	lightGrey = color.RGBA{0x99, 0x99, 0x99, 0xff}
	gridGrey  = color.Gray{0xc8}
)

// palette holds the colours that groups of series take in turn.
var palette = []color.RGBA{blue, vermilion, green, purple, orange, skyBlue, nearBlack}

// symbols are taken in turn too, so that series can be told apart in print.
var symbols = []struct {
	text  string
	shape draw.GlyphDrawer
}{
	{"●", draw.CircleGlyph{}},
	{"■", draw.BoxGlyph{}},
	{"▲", draw.PyramidGlyph{}},
	{"+", draw.PlusGlyph{}},
}

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

// newPlot returns an empty plot in the style that all charts share.
func newPlot() *plot.Plot {
	p := plot.New()
	styleAxis(&p.X)
	styleAxis(&p.Y)
	// This leaves room for a browser's font that is wider than the one measured.
	p.Y.Tick.Label.XAlign = -1.2
	grid := plotter.NewGrid()
	grid.Vertical.Color = gridGrey
	grid.Horizontal.Color = gridGrey
	p.Add(grid)
	return p
}

func styleAxis(axis *plot.Axis) {
	face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 9}
	axis.Color = grey
	axis.Label.TextStyle.Font = face
	axis.Label.Padding = 4
	axis.Tick.Label.Font = face
	axis.Tick.Color = grey
	axis.Tick.Length = 0
}

// A chart is drawn at this size in points, and the page then scales it.
const (
	canvasWidth  = 380
	canvasHeight = 215
)

// svgPreamble matches the XML declaration and the fixed size that the library writes.
var svgPreamble = regexp.MustCompile(`(?s)^.*?<svg width="[^"]*" height="[^"]*"`)

// render returns SVG that takes its size from the page. The library escapes all text in it.
func render(p *plot.Plot) template.HTML {
	canvas := vgsvg.New(canvasWidth, canvasHeight)
	withinMargins := draw.Crop(draw.New(canvas), 2, -8, 2, -4)
	p.Draw(withinMargins)
	var out bytes.Buffer
	_, _ = canvas.WriteTo(&out) // Writing to a buffer cannot fail.
	return template.HTML(svgPreamble.ReplaceAll(out.Bytes(), []byte(`<svg role="img"`)))
}
