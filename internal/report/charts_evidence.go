package report

import (
	"slices"

	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/rundir"
)

// evidenceGallery draws what devices and servers reported during the first repeat of some levels.
func evidenceGallery(levels []closeUp) page.Gallery {
	disk := evidenceChart("Device reads", "GB/s")
	hits := evidenceChart("Tokens served from a cache", "thousands of tokens so far")
	queue := evidenceChart("Requests at the server", "requests")
	for group, c := range levels {
		evidence := c.level.Cells[0].Evidence()
		if evidence == nil {
			continue
		}
		add := func(to *chart.Lines, series chart.Series) {
			if !slices.ContainsFunc(series.Points, func(p chart.Point) bool { return p.Y > 0 }) {
				return
			}
			series.Name = c.name
			series.Plain = true
			series.Group = group
			to.Series = append(to.Series, series)
		}
		add(&disk, chart.Series{Points: readRates(evidence.Device)})
		add(&hits, chart.Series{Kind: "external", Points: sampled(evidence, externalThousands(evidence))})
		add(&hits, chart.Series{Kind: "GPU", Dashed: true, Points: sampled(evidence, localThousands)})
		add(&queue, chart.Series{Kind: "running", Points: sampled(evidence, running)})
		add(&queue, chart.Series{Kind: "waiting", Dashed: true, Points: sampled(evidence, waiting)})
	}
	gallery := page.Gallery{Title: "What the servers and devices reported", Folded: true}
	gallery.Draw(disk, hits, queue)
	return gallery
}

func evidenceChart(title, quantity string) chart.Lines {
	return chart.Lines{
		Title: title,
		X:     chart.Axis{Label: "time in the first repeat (s)", Linear: true},
		Y:     chart.Axis{Label: quantity, Linear: true},
		Hover: chart.ByStep,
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
