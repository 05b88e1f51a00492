// Package report turns findings into pages and files. It computes no figure
// that package analysis has not.
package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loadgen/internal/analysis/compare"
	"loadgen/internal/report/export"
	"loadgen/internal/report/page"
	"loadgen/internal/rundir"
	"loadgen/internal/support/exit"
)

// A Format is a way to write findings.
type Format string

// The formats that every report has.
const (
	Table    Format = "table"
	JSON     Format = "json"
	Markdown Format = "md"
	HTML     Format = "html"
)

// Brief is what a terminal gets without --verbose: one screen. It is no choice of --format.
const Brief Format = "brief"

// The exports.
const (
	CSV         Format = "csv"
	RequestsCSV Format = "requests-csv"
	JUnit       Format = "junit"
	VLLM        Format = "vllm"
	HLog        Format = "hlog"
	OpenMetrics Format = "openmetrics"
)

// The formats of each kind of report.
var (
	RunFormats        = []Format{Table, JSON, CSV, Markdown, HTML, JUnit, VLLM, HLog, OpenMetrics, RequestsCSV}
	ComparisonFormats = []Format{Table, JSON, CSV, Markdown, HTML, JUnit}
	TrendFormats      = []Format{Table, JSON, Markdown, HTML}
)

// Names lists formats for help and errors.
func Names(formats []Format) string {
	names := make([]string, len(formats))
	for i, f := range formats {
		names[i] = string(f)
	}
	return strings.Join(names, ", ")
}

// ParseFormat reads the name of one of some formats.
func ParseFormat(text string, formats []Format) (Format, error) {
	f := Format(strings.Replace(strings.ToLower(text), "markdown", "md", 1))
	if !slices.Contains(formats, f) {
		return "", fmt.Errorf("it is not one of %s", Names(formats))
	}
	return f, nil
}

var exports = map[Format]func(io.Writer, *compare.Findings) error{
	CSV:         export.Levels,
	RequestsCSV: export.Requests,
	JUnit:       export.JUnit,
	VLLM:        export.VLLM,
	HLog:        export.HLog,
	OpenMetrics: export.OpenMetrics,
}

// Write writes a run's report.
func Write(w io.Writer, f *compare.Findings, format Format) error {
	if write := exports[format]; write != nil {
		return write(w, f)
	}
	if format == Brief {
		return writeScreen(w, runScreen(f))
	}
	return write(w, format, f, func() *page.Page { return runPage(f) }, func() page.Charts { return runCharts(f) })
}

// WriteComparison writes the comparisons of some findings, and their gates.
func WriteComparison(w io.Writer, f *compare.Findings, format Format) error {
	switch format {
	case Brief:
		return writeScreen(w, comparisonScreen(f))
	case CSV:
		return export.Changes(w, f)
	case JUnit:
		return export.JUnit(w, f)
	default:
		document := struct {
			Format      int                   `json:"format"`
			Comparisons []*compare.Comparison `json:"comparisons"`
			BreakEvens  []*compare.BreakEven  `json:"break_even"`
			Gates       []compare.Check       `json:"gates"`
		}{rundir.Format, f.Comparisons, f.BreakEvens, f.Gates}
		return write(w, format, document,
			func() *page.Page { return comparisonPage(f) }, func() page.Charts { return comparisonCharts(f) })
	}
}

// write writes the document as JSON, or its page in any other format. Only HTML has charts.
func write[T any](
	w io.Writer, format Format, document T, pageOf func() *page.Page, chartsOf func() page.Charts,
) (err error) {
	var text string
	switch format {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(document)
	case Markdown:
		text = pageOf().Markdown()
	case HTML:
		text, err = pageOf().HTML(chartsOf())
	default:
		text = pageOf().Text()
	}
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// Publish replaces the derived files of a run directory.
func Publish(f *compare.Findings, dir string) error {
	return replace(dir, func(w io.Writer, format Format) error { return Write(w, f, format) })
}

// Save writes a comparison's or a trend's files in a folder that is not a run's.
func Save(dir string, write func(io.Writer, Format) error) error {
	if rundir.CheckUnused(dir, false) != nil {
		return exit.Errorf(exit.BadInput,
			"--out: %s holds a run, whose own report would be replaced; name another folder", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return replace(dir, write)
}

func replace(dir string, write func(io.Writer, Format) error) error {
	if err := replaceFile(filepath.Join(dir, rundir.SummaryFile), JSON, write); err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, rundir.ReportFile), HTML, write)
}

func replaceFile(path string, format Format, write func(io.Writer, Format) error) error {
	var content bytes.Buffer
	if err := write(&content, format); err != nil {
		return err
	}
	return rundir.WriteFile(path, content.Bytes())
}
