package storage

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/support/safe"
)

// A Page is a Prometheus page.
type Page struct {
	// Name is its address, fit for showing.
	Name   string
	Scrape func(ctx context.Context, names []string) (Scraped, error)
}

// Scraped is what a page had of some names.
type Scraped struct {
	Series map[string][]Series
	// Awaited has the names that have no series yet, and may have once something is counted.
	Awaited []string
}

// A Series is one line of a page. Its Value is NaN if it cannot be read.
type Series struct {
	Labels map[string]string
	Value  float64
}

// FindOnPages returns a meter for the sum of some series, and the names of the pages that have them.
func FindOnPages(ctx context.Context, pages []Page, devices []scenario.Device) (*Meter, []string, error) {
	var names, all, used []string
	for _, d := range devices {
		names = append(names, d.Name)
	}
	isFound := make([]bool, len(devices))
	for _, page := range pages {
		all = append(all, page.Name)
		scraped, err := page.Scrape(ctx, names)
		if err != nil {
			return nil, nil, fmt.Errorf("--device: %w", err)
		}
		for i, d := range devices {
			if len(selected(page, scraped, d)) > 0 || slices.Contains(scraped.Awaited, d.Name) {
				isFound[i] = true
				used = append(used, page.Name)
			}
		}
	}
	var taps []tap
	for i, d := range devices {
		if !isFound[i] {
			return nil, nil, badDevice(d, fmt.Errorf("no sampled page has that series (they are %q); "+
				"check its name and labels, or add its page with --metrics-url", all))
		}
		name := safe.Line(strings.TrimPrefix(d.String(), string(d.Kind)+":"))
		taps = append(taps, tap{Counter: rundir.Counter{Name: name, Kind: rundir.MetricCounter}, id: name})
	}
	pages = slices.DeleteFunc(slices.Clone(pages), func(page Page) bool { return !slices.Contains(used, page.Name) })
	meter, _ := newMeter(taps)
	meter.read = func(ctx context.Context) (reading, error) { return readPages(ctx, pages, names, devices) }
	return meter, used, nil
}

func readPages(ctx context.Context, pages []Page, names []string, devices []scenario.Device) (reading, error) {
	all := counts{}
	for _, page := range pages {
		scraped, err := page.Scrape(ctx, names)
		if err != nil {
			return reading{}, fmt.Errorf("--device: %w", err)
		}
		for _, d := range devices {
			for name, c := range selected(page, scraped, d) {
				all[name] = c
			}
		}
	}
	return reading{counts: all}, nil
}

// selected names each series by its page and labels, so that two selectors cannot count it twice.
func selected(page Page, scraped Scraped, d scenario.Device) counts {
	found := counts{}
	for _, s := range scraped.Series[d.Name] {
		// A line whose labels could not be read may be any of its name.
		if s.Labels == nil || d.Selects(s.Labels) {
			found[fmt.Sprintf("%s %v of %s", d.Name, s.Labels, page.Name)] = count{s.Value, math.NaN()}
		}
	}
	return found
}
