package page_test

import (
	"strings"
	"testing"

	"loadgen/internal/report/chart"
	"loadgen/internal/report/page"
	"loadgen/internal/testkit"
)

func TestTextInChartsStaysText(t *testing.T) {
	const text = `"><b id=x>`
	axis := chart.Axis{Label: text, Names: []string{text}}
	series := []chart.Series{{Name: text, Kind: text, Points: []chart.Point{{Y: 1, Tip: text}}}}
	rules := []chart.Rule{{Name: text}}
	gallery := page.Gallery{Title: text, Notes: []string{text}}
	gallery.Draw(
		chart.Lines{Title: text, Caption: text, X: axis, Series: series, Rules: rules, Events: rules},
		chart.Lines{Y: chart.Axis{Label: text}, Series: series, Hover: chart.ByPoint},
		chart.Bars{Parts: []string{text}, Rows: []chart.Row{{Name: text, Text: text, Tip: text, Values: []float64{1}}}},
		chart.Changes{Quantity: text, Rows: []chart.Change{{Name: text, Text: text, Tip: text}}},
		chart.Timeline{Title: text, X: axis, Requests: []chart.Request{{Tip: text}}},
	)
	html, err := new(page.Page).HTML(page.Charts{Galleries: []page.Gallery{gallery}})
	testkit.Must(t, err)
	if charts := strings.Count(html, "<figure>"); charts != 5 || strings.Contains(html, "<b id=x>") {
		t.Errorf("want 5 charts and no injected markup, got %d in:\n%s", charts, html)
	}
}

func TestAHugePageLosesDetailAndSaysSo(t *testing.T) {
	filler := strings.Repeat("x", 20_000)
	var table page.Table
	var gallery page.Gallery
	for range 150 {
		table.Add("", filler)
		gallery.Folds = append(gallery.Folds, page.Gallery{Notes: []string{filler}})
	}
	doubts := []page.Doubt{{Text: "the client was slow"}}
	p := &page.Page{Doubts: doubts, BriefDoubts: doubts, Sections: []page.Section{{Table: table}}}
	html, err := p.HTML(page.Charts{Galleries: []page.Gallery{gallery}})
	testkit.Must(t, err)
	if len(html) > 2e6 || len(p.Sections[0].Table.Rows) != 150 {
		t.Errorf("the HTML has %d bytes, and the page is left with %d rows", len(html), len(p.Sections[0].Table.Rows))
	}
	testkit.Contains(t, strings.ReplaceAll(html, filler, ""),
		"the client was slow", "no room for 138 more", "87 more rows are in")
}

func TestAFallToZeroIsDrawnAtTheEdge(t *testing.T) {
	figure, _ := chart.Changes{Rows: []chart.Change{{Estimate: -1, Range: &chart.Range{Low: -1, High: -1}}}}.Draw()
	testkit.Contains(t, string(figure.Drawing), "top:50%;left:2.8%")
}
