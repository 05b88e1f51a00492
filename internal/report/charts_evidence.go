package report

import (
	"slices"

	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/rundir"
)

// evidenceCharts draws what devices and servers reported during the first repeat of some levels.
func evidenceCharts(levels []closeUp) page.Section {
	disk := overTime("Device reads", "GB/s")
	hits := overTime("Tokens served from a cache", "thousands of tokens so far")
	queue := overTime("Requests at the server", "requests")
	// With several targets a colour stands for a target, and otherwise for a line.
	byTarget := len(levels) > 1 && levels[0].group != levels[1].group
	for _, c := range levels {
		evidence := c.level.Cells[0].Evidence()
		if evidence == nil {
			continue
		}
		add := func(to *chart.Lines, series chart.Series) {
			if !slices.ContainsFunc(series.Points, func(p chart.Point) bool { return p.Y > 0 }) {
				return
			}
			series.Name = c.name + series.Name
			series.Plain = true
			series.Group = len(to.Series)
			if byTarget {
				series.Group = c.group
			}
			to.Series = append(to.Series, series)
		}
		add(&disk, chart.Series{Points: readRates(evidence.Device)})
		add(&hits, chart.Series{Name: ": external", Points: sampled(evidence, externalThousands(evidence))})
		add(&hits, chart.Series{Name: ": GPU", Dashed: true, Points: sampled(evidence, localThousands)})
		add(&queue, chart.Series{Name: ": running", Points: sampled(evidence, running)})
		add(&queue, chart.Series{Name: ": waiting", Dashed: true, Points: sampled(evidence, waiting)})
	}
	section := page.Section{Title: "Evidence over time"}
	section.Draw(disk)
	section.Draw(hits)
	section.Draw(queue)
	return section
}

func overTime(title, quantity string) chart.Lines {
	return chart.Lines{
		Title: title,
		X:     chart.Axis{Label: "time in the first repeat (s)", Linear: true},
		Y:     chart.Axis{Label: quantity, Linear: true},
	}
}

func externalThousands(e *rundir.Evidence) func(rundir.Sample) float64 {
	account := e.Server.ExternalAccount()
	return func(s rundir.Sample) float64 { return s[account] / 1000 }
}

func localThousands(s rundir.Sample) float64 { return s[rundir.LocalTokens] / 1000 }
func running(s rundir.Sample) float64        { return s[rundir.Running] }
func waiting(s rundir.Sample) float64        { return s[rundir.Waiting] }

func sampled(evidence *rundir.Evidence, value func(rundir.Sample) float64) (points []chart.Point) {
	for _, p := range evidence.Series {
		points = append(points, chart.Point{X: p.At.Seconds(), Y: value(p.Sample)})
	}
	return points
}

// readRates returns a flat step, in GB/s, from each of a device's samples to the next.
func readRates(d *rundir.Device) (points []chart.Point) {
	if d == nil {
		return nil
	}
	for i := 1; i < len(d.Series); i++ {
		from, to := d.Series[i-1], d.Series[i]
		rate := (to.Bytes - from.Bytes) / (to.At - from.At).Seconds() / 1e9
		points = append(points, chart.Point{X: from.At.Seconds(), Y: rate}, chart.Point{X: to.At.Seconds(), Y: rate})
	}
	return points
}
