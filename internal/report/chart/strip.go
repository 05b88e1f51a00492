package chart

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strings"
)

// A Strip is a small chart of windows of time. A page may have hundreds, so it is written as a few
// paths that the page styles, in about a tenth of the bytes that the plotting library takes.
type Strip struct {
	// Title names the quantity and its unit.
	Title string
	// Window is the width of each, and Length that of the axis, in seconds.
	Window, Length float64
	Traces         []Trace
	// Bounds are the times at which stages begin, and ShadedUntil is where a warm-up ends.
	Bounds      []float64
	ShadedUntil float64
}

// A Trace has a value for each window, or nil where its line has a gap.
type Trace struct {
	Name   string
	Values []*float64
}

// These place the plotting area in a strip's own units.
const (
	stripWidth, stripHeight = 360, 150
	stripLeft, stripRight   = 44, 350
	stripTop, stripBottom   = 32, 132
)

// A stripCanvas maps times and values to a strip's units.
type stripCanvas struct {
	strings.Builder
	length, top float64
}

func (c *stripCanvas) printf(format string, args ...any) { fmt.Fprintf(&c.Builder, format, args...) }

func (c *stripCanvas) x(t float64) int {
	return stripLeft + int(math.Round(min(t/c.length, 1)*(stripRight-stripLeft)))
}

func (c *stripCanvas) y(v float64) int {
	return stripBottom - int(math.Round(v/c.top*(stripBottom-stripTop)))
}

// SVG returns "" if no window has a value.
func (s Strip) SVG() template.HTML {
	highest := -1.0
	for _, trace := range s.Traces {
		for _, v := range trace.Values {
			if v != nil {
				highest = max(highest, *v)
			}
		}
	}
	if highest < 0 || s.Length <= 0 {
		return ""
	}
	c := &stripCanvas{length: s.Length, top: roundUp(highest)}
	c.printf(`<svg role="img" viewBox="0 0 %d %d">`, stripWidth, stripHeight)
	if x := c.x(s.ShadedUntil); x > stripLeft {
		c.printf(`<path class="warm" d="M%d %dH%dV%dH%[1]d"/>`, stripLeft, stripTop, x, stripBottom)
	}
	c.drawAxes()
	c.drawBounds(s.Bounds)
	c.printf(`<text class="title" y="12">%s`, html.EscapeString(s.Title))
	for i, trace := range s.Traces {
		if trace.Name != "" {
			c.printf(` <tspan class="t%d">━ %s</tspan>`, i, html.EscapeString(trace.Name))
		}
	}
	c.WriteString("</text>")
	// The first trace goes on top.
	for i := len(s.Traces) - 1; i >= 0; i-- {
		c.printf(`<path class="t%d" d="%s"/>`, i, c.path(s.Traces[i].Values, s.Window))
	}
	c.WriteString("</svg>")
	return template.HTML(c.String())
}

// roundUp returns the least round number that holds a value, and whose half is round too.
func roundUp(v float64) float64 {
	if v <= 0 {
		return 1
	}
	decade := math.Pow(10, math.Floor(math.Log10(v)))
	for _, factor := range []float64{1, 1.5, 2, 3, 4, 6, 8} {
		if factor*decade >= v {
			return factor * decade
		}
	}
	return 10 * decade
}

func (c *stripCanvas) drawAxes() {
	c.WriteString(`<path class="grid" d="`)
	values := ticksAt([]float64{0, c.top / 2, c.top})
	for _, tick := range values {
		c.printf("M%d %dH%d", stripLeft, c.y(tick.Value), stripRight)
	}
	c.WriteString(`"/><g text-anchor="end">`)
	for _, tick := range values {
		c.printf(`<text x="%d" y="%d">%s</text>`, stripLeft-4, c.y(tick.Value)+3, tick.Label)
	}
	c.WriteString(`</g><text text-anchor="middle">`)
	for _, tick := range ticksAt(linearTicks(c.length)) {
		c.printf(`<tspan x="%d" y="%d">%ss</tspan>`, c.x(tick.Value), stripBottom+13, tick.Label)
	}
	c.WriteString("</text>")
}

// drawBounds numbers the stages that have room for it.
func (c *stripCanvas) drawBounds(bounds []float64) {
	if len(bounds) < 2 {
		return
	}
	const room = 14
	var lines, numbers strings.Builder
	free := 0
	for i, t := range bounds {
		x := c.x(t)
		fmt.Fprintf(&lines, "M%d %dV%d", x, stripTop-11, stripBottom)
		if x >= free {
			fmt.Fprintf(&numbers, `<tspan x="%d">%d</tspan>`, x+2, i+1)
			free = x + room
		}
	}
	c.printf(`<path class="bound" d="%s"/><text y="%d">%s</text>`, &lines, stripTop-3, &numbers)
}

// path joins the middles of the windows. A value between two gaps is a line of no length, which shows as a dot.
func (c *stripCanvas) path(values []*float64, window float64) string {
	var d strings.Builder
	var lastX, lastY int
	for i, v := range values {
		if v == nil {
			continue
		}
		x, y := c.x((float64(i)+0.5)*window), c.y(*v)
		if i == 0 || values[i-1] == nil {
			fmt.Fprintf(&d, "M%d %dl0 0", x, y)
		} else {
			fmt.Fprintf(&d, " %d% d", x-lastX, y-lastY)
		}
		lastX, lastY = x, y
	}
	return d.String()
}
