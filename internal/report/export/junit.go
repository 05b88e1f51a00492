package export

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/compare"
	"loadgen/internal/support/safe"
)

type suite struct {
	Name      string     `xml:"name,attr"`
	Timestamp string     `xml:"timestamp,attr"`
	Tests     int        `xml:"tests,attr"`
	Failures  int        `xml:"failures,attr"`
	Errors    int        `xml:"errors,attr"`
	Skipped   int        `xml:"skipped,attr"`
	Cases     []testCase `xml:"testcase"`
}

type testCase struct {
	Class   string  `xml:"classname,attr"`
	Name    string  `xml:"name,attr"`
	Failure *reason `xml:"failure"`
	Error   *reason `xml:"error"`
	Skipped *reason `xml:"skipped"`
	Output  string  `xml:"system-out,omitempty"`
}

type reason struct {
	Message string `xml:"message,attr"`
}

func messages(notes []analysis.Note) string {
	texts := make([]string, len(notes))
	for i, note := range notes {
		texts[i] = safe.Line(note.Message)
	}
	return strings.Join(texts, "\n")
}

// JUnit writes a case for each gate at each level, and one for each level's
// validity. A failed gate is a failure, an undecided one is skipped, and an
// invalid level, a failed point or an unfinished run is an error. Warnings are their case's output.
func JUnit(w io.Writer, f *compare.Findings) error {
	s := suite{
		Name:      safe.Line(cmp.Or(f.Name, "loadgen")),
		Timestamp: f.Started.UTC().Format("2006-01-02T15:04:05"),
	}
	if f.Simulated {
		s.Name += " (simulated)"
	}
	for _, check := range f.Gates {
		c := testCase{Class: safe.Line(check.Level), Name: safe.Line(check.Gate), Output: safe.Line(check.Message)}
		switch check.Outcome {
		case compare.Failed:
			c.Failure = &reason{c.Output}
			s.Failures++
		case compare.Undecided:
			c.Skipped = &reason{"undecided: " + c.Output}
			s.Skipped++
		case compare.Passed:
		}
		s.Cases = append(s.Cases, c)
	}
	for _, l := range f.Levels {
		c := testCase{Class: safe.Line(l.String()), Name: "valid", Output: messages(l.Warnings)}
		if !l.Valid {
			c.Error = &reason{messages(l.Invalid)}
			s.Errors++
		}
		s.Cases = append(s.Cases, c)
	}
	for _, t := range f.FailedPoints() {
		s.Cases = append(s.Cases,
			testCase{Class: safe.Line(t.String()), Name: "server", Error: &reason{safe.Line(t.Failure)}})
		s.Errors++
	}
	if !f.Complete || len(f.Warnings) > 0 {
		c := testCase{Class: "whole run", Name: "complete", Output: messages(f.Warnings)}
		if !f.HasEnded() {
			c.Error = &reason{c.Output}
			s.Errors++
		}
		s.Cases = append(s.Cases, c)
	}
	s.Tests = len(s.Cases)
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   suite    `xml:"testsuite"`
	}{Suite: s}, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(data)+"\n")
	}
	return err
}
