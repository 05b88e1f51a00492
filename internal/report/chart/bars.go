package chart

import (
	"math"
	"slices"
)

// Bars is a chart of named rows, each with its value written beside it.
type Bars struct {
	Title, Quantity, Caption string
	// Parts names what a bar is stacked from. It is nil for plain bars.
	Parts []string
	Rows  []Row
}

// A Row is one bar. Text is its value for people.
type Row struct {
	Name, Text, Tip string
	// Values has one entry, or one for each of the Parts.
	Values []float64
	Range  *Range
	Trust  Trust
}

// partColours go with Parts, in order. The last suits a remainder.
var partColours = []string{"c4", "c0", "c2", "grey"}

// Draw implements Chart.
func (b Bars) Draw() (Figure, bool) {
	longest := 0.0
	for _, row := range b.Rows {
		sum := 0.0
		for _, v := range row.Values {
			sum += max(v, 0)
		}
		longest = max(longest, sum)
		if row.Range != nil {
			longest = max(longest, min(row.Range.High, sum*mostStretch))
		}
	}
	if longest <= 0 || !isFinite(longest) {
		return Figure{}, false
	}
	var c canvas
	c.open("rows")
	for _, row := range b.Rows {
		drawRow(&c, row.Name, row.Text, row.Tip, func() { b.drawBar(&c, row, longest) })
	}
	c.close()
	return Figure{
		Title: b.Title, Quantity: b.Quantity, Caption: b.Caption, Drawing: c.markup(), Legend: b.legend(),
	}, true
}

func drawRow(c *canvas, name, text, tip string, drawTrack func()) {
	c.openRow("row", "", tip)
	c.text("name", "", name)
	c.open("track")
	drawTrack()
	c.close()
	c.text("value", "", text)
	c.close()
}

// drawWhisker cuts an interval off at the ends of the track, and leaves the cap off an end that it has cut.
func drawWhisker(c *canvas, from, to float64) {
	class := "whisker"
	if from < 0 {
		class += " cut-low"
	}
	if to > 1 {
		class += " cut-high"
	}
	from, to = onTrack(from), onTrack(to)
	c.shape(class, "left:"+percent(from)+";width:"+percent(to-from), "")
}

func onTrack(share float64) float64 { return min(max(share, 0), 1) }

func (b Bars) drawBar(c *canvas, row Row, longest float64) {
	for i, v := range row.Values {
		class := colourOf(0)
		if b.Parts != nil {
			class = partColours[i]
		}
		if row.Trust != Sound {
			class += " hatched"
		}
		if v > 0 {
			c.shape("bar "+class, "width:"+percent(v/longest), "")
		}
	}
	if row.Range != nil {
		drawWhisker(c, row.Range.Low/longest, row.Range.High/longest)
	}
}

func (b Bars) legend() (keys []Key) {
	for i, name := range b.Parts {
		if slices.ContainsFunc(b.Rows, func(r Row) bool { return r.Values[i] > 0 }) {
			keys = append(keys, Key{name, "bar " + partColours[i]})
		}
	}
	if slices.ContainsFunc(b.Rows, func(r Row) bool { return r.Trust != Sound }) {
		keys = append(keys, Key{"in doubt, or invalid", "bar grey hatched"})
	}
	return keys
}

// Changes is a chart of relative changes, to either side of a line for no change. Its scale is
// logarithmic, so that a halving is as long as a doubling.
type Changes struct {
	Title, Quantity, Caption string
	Rows                     []Change
}

// A Change is a fraction of the base: −0.25 is a quarter less.
type Change struct {
	Name, Text, Tip string
	Estimate        float64
	Range           *Range
	// At most one of Better and Worse is set.
	Better, Worse bool
	Trust         Trust
}

func (c Change) key() Key {
	switch {
	case c.Better:
		return Key{"better", "dot c0"}
	case c.Worse:
		return Key{"worse", "dot c1 s1"}
	}
	return Key{"neither", "dot grey"}
}

// distanceOf returns how far a change lies from none. A change from zero or to zero lies at the edge.
func distanceOf(change float64) float64 {
	const mostTimes = 20
	return math.Log(min(max(1+change, 1.0/mostTimes), mostTimes))
}

// Draw implements Chart.
func (ch Changes) Draw() (Figure, bool) {
	// The scale reaches at least this far, so that a trivial change looks trivial. An interval
	// may stretch it only so much, and is then cut off.
	const leastReach, mostReaches = 0.1, 3
	estimates := leastReach
	intervals := 0.0
	for _, row := range ch.Rows {
		estimates = max(estimates, math.Abs(distanceOf(row.Estimate)))
		if row.Range != nil {
			intervals = max(intervals, -distanceOf(row.Range.Low), distanceOf(row.Range.High))
		}
	}
	reach := linearMargin * max(estimates, min(intervals, mostReaches*estimates))
	if len(ch.Rows) == 0 {
		return Figure{}, false
	}
	at := func(change float64) float64 { return 0.5 + distanceOf(change)/reach/2 }
	figure := Figure{Title: ch.Title, Quantity: ch.Quantity, Caption: ch.Caption}
	var c canvas
	c.open("rows changes")
	for _, row := range ch.Rows {
		drawRow(&c, row.Name, row.Text, row.Tip, func() {
			if row.Range != nil {
				drawWhisker(&c, at(row.Range.Low), at(row.Range.High))
			}
			c.shape(row.key().Class+trustClasses[row.Trust], "top:50%;left:"+percent(at(row.Estimate)), "")
		})
		for _, key := range []Key{row.key(), trustKeys[row.Trust]} {
			if key.Name != "" && !slices.Contains(figure.Legend, key) {
				figure.Legend = append(figure.Legend, key)
			}
		}
	}
	c.close()
	figure.Drawing = c.markup()
	return figure, true
}
