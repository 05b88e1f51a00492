// Package chart draws the report's figures.
//
// Lines are SVG that stretches to the page's width, and all text and marks are HTML that is placed over it in
// percent. So text keeps its size on a phone, colours follow the page's theme, and a value shows on hover or touch
// with no script. A plotting library's fixed picture can do none of these. Style has the rules that this needs.
package chart

import (
	_ "embed"
	"fmt"
	"html"
	"html/template"
	"math"
	"strconv"
	"strings"
)

// Style is the CSS of all charts. It takes --ink, --quiet, --rule and --paper from the page.
//
//go:embed chart.css
var Style string

// A Chart can be drawn. Draw returns false if there is nothing to show.
type Chart interface{ Draw() (Figure, bool) }

// A Figure is a drawn chart. Its legend is kept apart, so that it covers no data.
type Figure struct {
	// Quantity says what is measured, and in which unit.
	Title, Quantity, Caption string
	Drawing                  template.HTML
	Legend                   []Key
}

// A Key is one entry of a legend. Class gives its sample the look of what it names.
type Key struct{ Name, Class string }

// A Trust says how far a value can be relied on.
type Trust int

// A Doubted value is drawn hollow, and an Invalid one as a cross that no line joins.
const (
	Sound Trust = iota
	Doubted
	Invalid
)

var (
	trustClasses = []string{Sound: "", Doubted: " doubted", Invalid: " invalid"}
	trustKeys    = []Key{Doubted: {"in doubt", "dot grey doubted"}, Invalid: {"invalid", "dot grey invalid"}}
)

// A Range is the ends of an error bar.
type Range struct{ Low, High float64 }

// An error bar may stretch an axis by this factor, and is then cut off. That of two repeats can be vast.
const mostStretch = 1.5

// Style has this many colours and shapes. Groups take both in turn, so that they can be told apart in print.
const (
	colours = 7
	shapes  = 3
)

func colourOf(group int) string { return "c" + strconv.Itoa(group%colours) }

func isFinite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }

// side is the width and height of every SVG, in its own units.
const side = 1000

// unitsOf turns a share of a side into the SVG's units.
func unitsOf(share float64) int { return int(math.Round(share * side)) }

// percent prints a share of a side for CSS.
func percent(share float64) string {
	return strconv.FormatFloat(float64(unitsOf(share))/10, 'f', -1, 64) + "%"
}

// A canvas collects markup. Classes and styles are this package's own. All other text is escaped here, and only here.
type canvas struct{ strings.Builder }

func (c *canvas) open(class string) { fmt.Fprintf(&c.Builder, `<div class="%s">`, class) }
func (c *canvas) close()            { c.WriteString("</div>") }

func (c *canvas) text(class, style, text string) {
	c.WriteString("<span" + attribute("class", class) + attribute("style", style) + ">")
	c.WriteString(html.EscapeString(text) + "</span>")
}

// shape draws an empty element, which shows the tip, if there is one, on hover or touch.
func (c *canvas) shape(class, style, tip string) {
	c.WriteString("<i" + attribute("class", class) + attribute("style", style))
	if tip != "" {
		c.WriteString(` tabindex=-1` + attribute("data-tip", tip))
	}
	c.WriteString("></i>")
}

// openRow opens an element whose tip the keyboard can reach too.
func (c *canvas) openRow(class, style, tip string) {
	c.WriteString("<div" + attribute("class", class) + attribute("style", style))
	c.WriteString(" tabindex=0" + attribute("data-tip", tip) + ">")
}

func (c *canvas) openSVG(label string) {
	fmt.Fprintf(&c.Builder, `<svg role="img"%s viewBox="0 0 %d %[2]d" preserveAspectRatio="none">`,
		attribute("aria-label", label), side)
}

func (c *canvas) closeSVG() { c.WriteString("</svg>") }

func (c *canvas) path(class, steps string) {
	if steps != "" {
		fmt.Fprintf(&c.Builder, `<path class="%s" d="%s"/>`, class, steps)
	}
}

func (c *canvas) markup() template.HTML { return template.HTML(c.String()) }

func attribute(name, value string) string {
	if value == "" {
		return ""
	}
	return " " + name + `="` + html.EscapeString(value) + `"`
}
