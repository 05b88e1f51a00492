package chart

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Lines is a chart of series over one axis.
type Lines struct {
	Title, Caption string
	X, Y           Axis
	Series         []Series
	// Rules are limits on Y, and Events are places on X.
	Rules, Events []Rule
	// ShadedUntil is where a warm-up ends on X.
	ShadedUntil float64
	Hover       Hover
}

// A Series is one line. Series of one Group have one colour and shape, and one Name.
type Series struct {
	// Kind tells the series of a group apart, such as "p99".
	Name, Kind string
	Group      int
	Dashed     bool
	// Plain leaves the marks off the line.
	Plain bool
	// Scatter leaves the line out, and Faint draws in grey whatever the group.
	Scatter, Faint bool
	Points         []Point
}

// A Point whose Y is NaN is a gap in its line.
type Point struct {
	X, Y  float64
	Range *Range
	Trust Trust
	// Tip, if set, is shown on hover in place of Y.
	Tip string
}

func (p Point) exists() bool { return isFinite(p.X) && isFinite(p.Y) }

// A Rule is a named line across a chart.
type Rule struct {
	Name string
	At   float64
}

// A frame places values in a chart's area.
type frame struct{ x, y scale }

func (f frame) across(v float64) int { return unitsOf(f.x.at(v)) }
func (f frame) down(v float64) int   { return unitsOf(1 - f.y.at(v)) }

// Draw implements Chart.
func (l Lines) Draw() (Figure, bool) {
	l.Series = slices.DeleteFunc(slices.Clone(l.Series), func(s Series) bool {
		return !slices.ContainsFunc(s.Points, Point.exists)
	})
	if len(l.Series) == 0 {
		return Figure{}, false
	}
	f := l.frame()
	var c canvas
	c.open("plot")
	l.drawLines(&c, f)
	f.y.drawBeside(&c)
	l.nameRules(&c, f)
	l.drawColumns(&c, f)
	for _, s := range l.Series {
		s.drawMarks(&c, f, l.Hover == ByPoint)
	}
	c.close()
	f.x.drawBelow(&c)
	return Figure{
		Title: l.Title, Quantity: f.y.title(), Caption: l.Caption, Drawing: c.markup(), Legend: l.legend(),
	}, true
}

func (l Lines) frame() frame {
	var xs, ys []float64
	for _, s := range l.Series {
		for _, p := range s.Points {
			if !p.exists() {
				continue
			}
			xs = append(xs, p.X)
			ys = append(ys, p.Y)
			if p.Range != nil {
				ys = append(ys, max(p.Range.Low, p.Y/mostStretch), min(p.Range.High, p.Y*mostStretch))
			}
		}
	}
	for _, rule := range l.Rules {
		ys = append(ys, rule.At)
	}
	for _, event := range l.Events {
		xs = append(xs, event.At)
	}
	return frame{l.X.fit(xs), l.Y.fit(ys)}
}

func (l Lines) drawLines(c *canvas, f frame) {
	c.openSVG(l.Title)
	if l.ShadedUntil > 0 {
		c.path("warm", fmt.Sprintf("M0 0H%dV%dH0", f.across(l.ShadedUntil), side))
	}
	c.path("grid", f.y.gridLines())
	var events, rules strings.Builder
	for _, event := range l.Events {
		fmt.Fprintf(&events, "M%d 0V%d", f.across(event.At), side)
	}
	for _, rule := range l.Rules {
		fmt.Fprintf(&rules, "M0 %dH%d", f.down(rule.At), side)
	}
	c.path("bound", events.String())
	c.path("limit", rules.String())
	// The first series goes on top.
	for _, s := range slices.Backward(l.Series) {
		c.path(s.colour()+" range", s.errorBars(f))
		if !s.Scatter {
			c.path(s.lineClass(), s.line(f))
		}
	}
	c.closeSVG()
}

// nameRules labels each rule and event where it lies. An event with no room for its name goes without.
func (l Lines) nameRules(c *canvas, f frame) {
	for _, rule := range l.Rules {
		class := "rule"
		if l.Y.End > 0 {
			class += " under" // a goal lies just under the full share, where the lines are
		}
		c.text(class, "top:"+percent(1-f.y.at(rule.At)), rule.Name)
	}
	free := 0.0
	for _, event := range l.Events {
		at := f.x.at(event.At)
		width := letterWidth * float64(len([]rune(event.Name))+1)
		switch {
		case at < free:
		case at+width <= 1:
			c.text("event", "left:"+percent(at), event.Name)
			free = at + width
		case at-width >= free:
			c.text("event", "right:"+percent(1-at), event.Name)
			free = at
		}
	}
}

func (s Series) colour() string {
	if s.Faint {
		return "grey"
	}
	return colourOf(s.Group)
}

func (s Series) lineClass() string {
	if s.Dashed {
		return s.colour() + " dashed"
	}
	return s.colour()
}

func (s Series) markClass() string {
	class := "dot " + s.colour() + " s" + strconv.Itoa(s.Group%shapes)
	if s.Dashed || s.Faint {
		class += " small"
	}
	return class
}

// line joins the points that are not invalid. One between two gaps is a line of no length, which shows as a dot.
func (s Series) line(f frame) string {
	var steps strings.Builder
	var lastX, lastY int
	isDrawing := false
	for _, p := range s.Points {
		if !p.exists() || p.Trust == Invalid {
			isDrawing = false
			continue
		}
		x, y := f.across(p.X), f.down(p.Y)
		if !isDrawing {
			fmt.Fprintf(&steps, "M%d %dl0 0", x, y)
		} else if x != lastX || y != lastY {
			fmt.Fprintf(&steps, " %d% d", x-lastX, y-lastY)
		}
		isDrawing = true
		lastX, lastY = x, y
	}
	return steps.String()
}

// errorBars leaves the cap off an end that lies beyond the axis.
func (s Series) errorBars(f frame) string {
	const capWidth = 20
	var steps strings.Builder
	for _, p := range s.Points {
		if !p.exists() || p.Range == nil {
			continue
		}
		x := f.across(p.X)
		fmt.Fprintf(&steps, "M%d %dV%d", x, f.down(p.Range.Low), f.down(p.Range.High))
		for _, end := range []float64{p.Range.Low, p.Range.High} {
			if end >= f.y.low && end <= f.y.high {
				fmt.Fprintf(&steps, "M%d %dh%d", x-capWidth/2, f.down(end), capWidth)
			}
		}
	}
	return steps.String()
}

func (s Series) drawMarks(c *canvas, f frame, withTips bool) {
	for _, p := range s.Points {
		if !p.exists() || s.Plain && p.Trust == Sound {
			continue
		}
		class := s.markClass() + trustClasses[p.Trust]
		tip := ""
		if withTips {
			tip = p.Tip
			class += halfOf(f.x.at(p.X))
		}
		c.shape(class, "left:"+percent(f.x.at(p.X))+";top:"+percent(1-f.y.at(p.Y)), tip)
	}
}

// legend names each group and each kind once, and then the marks of doubt that occur.
func (l Lines) legend() (keys []Key) {
	var kinds, marks []Key
	isOneGroup := !slices.ContainsFunc(l.Series, func(s Series) bool { return s.Name != l.Series[0].Name })
	add := func(to *[]Key, key Key) {
		if key.Name != "" && !slices.ContainsFunc(*to, func(k Key) bool { return k.Name == key.Name }) {
			*to = append(*to, key)
		}
	}
	for _, s := range l.Series {
		if s.Plain {
			add(&keys, Key{s.Name, "line " + s.colour()})
		} else {
			add(&keys, Key{s.Name, s.markClass()})
		}
		s.Faint = s.Faint || !isOneGroup
		add(&kinds, Key{s.Kind, "line " + s.lineClass()})
		for _, p := range s.Points {
			if p.exists() {
				add(&marks, trustKeys[p.Trust])
			}
		}
	}
	return slices.Concat(keys, kinds, marks)
}
