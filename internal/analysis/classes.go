package analysis

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"loadgen/internal/analysis/overtime"
	"loadgen/internal/load"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// A Class is the figures of one kind of a level's traffic, judged by its own SLO.
type Class struct {
	Name string `json:"name"`
	// One of Share, Concurrency and Rate is set: its part of the level's requests, or its own load.
	Share       *float64 `json:"share"`
	Concurrency *int     `json:"concurrency"`
	Rate        *float64 `json:"rate"`
	// SentShare is the part that it did have, among the measured requests of the classes with a share.
	SentShare *float64 `json:"sent_share"`
	Model     string   `json:"model"`
	Input     string   `json:"input_tokens,omitempty"`
	Output    string   `json:"output_tokens,omitempty"`
	SLO       string   `json:"slo"`
	InsideSLO bool     `json:"inside_slo"`

	Valid    bool   `json:"valid"`
	Invalid  []Note `json:"invalid_reasons"`
	Warnings []Note `json:"warnings"`

	Stats
	Stages   []Stage          `json:"stages"`
	OverTime *overtime.Series `json:"over_time"`
	Turns    []Turn           `json:"turns,omitempty"`
}

// ClassLevels returns each of the level's classes as a level of its own.
func (l *Level) ClassLevels() []*Level {
	return slices.DeleteFunc(slices.Clone(l.parts), func(part *Level) bool { return part.Part.Class == l.Part.Class })
}

// HasClasses reports whether any target has classes.
func (r *Run) HasClasses() bool {
	return slices.ContainsFunc(r.Targets, func(t *Target) bool { return len(t.Classes) > 0 })
}

// LevelsAndClasses returns each level, followed by its classes.
func (r *Run) LevelsAndClasses() (all []*Level) {
	for _, l := range r.Levels {
		all = append(append(all, l), l.ClassLevels()...)
	}
	return all
}

// RecordsWithClasses is Records, but passes a record on again with its class and that one's cell.
func (r *Run) RecordsWithClasses(each func(*Level, *Cell, *metrics.Record)) error {
	return r.Records(func(l *Level, c *Cell, record *metrics.Record) {
		each(l, c, record)
		if class := l.Find(Part{Class: record.Class}); class != nil && class != l {
			each(class, class.Cells[slices.Index(l.Cells, c)], record)
		}
	})
}

// Sent returns the load that the level's requests were sent at. For a class, that is its own or its part.
func (l *Level) Sent() load.Level {
	sent := l.Cells[0].whole.level
	if share := l.Of.Settings.Class.Share; share > 0 {
		sent.Rate *= share
	}
	return sent
}

// Lengths describes those of the level, or of the class.
func (l *Level) Lengths() string { return l.Sent().Lengths() }

// DoubtOfSLO says why it is open whether the level is inside the SLO, or returns "".
func (l *Level) DoubtOfSLO() string {
	if len(l.Classes) > 0 && !l.MeetsSLO() {
		return l.doubtOfClasses(false)
	}
	return l.DoubtOfVerdict(Attainment, l.MeetsSLO())
}

// newClasses pools each class over the level's cells. The results have only their own notes.
func (l *Level) newClasses(rounds int) (classes []*Level) {
	for i, t := range l.Of.Classes {
		var cells []*Cell
		for _, c := range l.Cells {
			cells = append(cells, c.classCells()[i])
		}
		class := poolCells(t, rounds, cells)
		class.Part.Class = t.Settings.Class.Name
		// It goes by its level's load, and keeps its own lengths.
		class.Load = l.Load
		class.Mode = l.Mode
		class.Concurrency = l.Concurrency
		class.Rate = l.Rate
		class.Speed = l.Speed
		class.Schedule = l.Schedule
		classes = append(classes, class)
	}
	return classes
}

// addClasses gives a level its classes, as parts and as it lists them. It and they then have each other's notes.
func (l *Level) addClasses(rounds int) {
	classes := l.newClasses(rounds)
	if len(classes) == 0 {
		return
	}
	l.exchangeNotes(classes)
	sharing := 0
	for _, class := range classes {
		if !class.Of.Settings.HasOwnLoad() {
			sharing += attempts(class)
		}
		if class.Backlog == Growing {
			l.Backlog = Growing
		}
	}
	for _, class := range classes {
		class.conclude()
		l.parts = append(l.parts, class)
		l.Classes = append(l.Classes, class.asClass(sharing))
	}
}

// asClass is given how many requests the classes with a share have had.
func (l *Level) asClass(sharing int) Class {
	c := Class{
		Name:      l.Part.Class,
		Model:     l.Of.Model(),
		Input:     l.Input,
		Output:    l.Output,
		SLO:       l.Of.SLO,
		InsideSLO: l.MeetsSLO(),
		Valid:     l.Valid,
		Invalid:   l.Invalid,
		Warnings:  l.Warnings,
		Stats:     l.Stats,
		Stages:    l.Stages,
		OverTime:  l.OverTime,
		Turns:     l.Turns,
	}
	if settings := l.Of.Settings; !settings.HasOwnLoad() {
		c.Share = new(settings.Class.Share)
		c.SentShare = ratio(attempts(l), sharing)
		return c
	}
	own := l.Sent()
	c.Concurrency = unlessZero(own.Concurrency)
	c.Rate = unlessZero(own.Rate)
	return c
}

// MissedClasses returns the classes that keep a level from being inside the SLO. A class without an
// SLO has only to succeed, and needs no request for that.
func (l *Level) MissedClasses() []*Level {
	return slices.DeleteFunc(l.ClassLevels(), func(class *Level) bool {
		return class.MeetsSLO() || class.Attainment == nil && !class.Of.HasSLO()
	})
}

// DescribeMisses says which classes are outside their SLOs, or returns "".
func (l *Level) DescribeMisses() string {
	var misses []string
	for _, class := range l.MissedClasses() {
		if class.Attainment == nil {
			misses = append(misses, "class "+class.Part.Class+" had no measured request")
		} else {
			misses = append(misses, "class "+class.Part.Class+" attained "+units.Percent(*class.Attainment))
		}
	}
	return units.FirstFew(misses)
}

// doubtOfClasses says why it is open whether every class is inside its SLO, or returns "".
// One class that misses beyond doubt settles it.
func (l *Level) doubtOfClasses(seemInside bool) (doubt string) {
	classes := l.ClassLevels()
	if !seemInside {
		classes = l.MissedClasses()
	}
	for _, class := range classes {
		own := class.DoubtOfVerdict(Attainment, seemInside)
		if own == "" && !seemInside {
			return ""
		}
		if own != "" && (class.Attainment != nil || class.Of.HasSLO()) {
			doubt = cmp.Or(doubt, "in class "+class.Part.Class+", "+own)
		}
	}
	return doubt
}

// Class returns the target's class of that name, or the target itself for "".
func (t *Target) Class(name string) *Target {
	for _, class := range t.Classes {
		if class.Settings.Class.Name == name {
			return class
		}
	}
	return t
}

// describeClasses joins what is said of each class, as in "chat: A; batch: B". It leaves out those with nothing.
func (t *Target) describeClasses(of func(class *Target) string) string {
	var parts []string
	for _, class := range t.Classes {
		if text := of(class); text != "" {
			parts = append(parts, class.Settings.Class.Name+": "+text)
		}
	}
	return strings.Join(parts, "; ")
}

// classesGoal is Goal for a target with classes.
func (t *Target) classesGoal() string {
	var goals []string
	for _, class := range t.Classes {
		if class.SLO != "" {
			share := units.Percent(class.Settings.Attainment)
			goals = append(goals, fmt.Sprintf("%s for %s of %s", class.SLO, share, class.Settings.Class.Name))
		}
	}
	return strings.Join(goals, " and ")
}

// classesModel is Model for a target with classes.
func (t *Target) classesModel() string {
	first := t.Classes[0].Model()
	if slices.ContainsFunc(t.Classes, func(class *Target) bool { return class.Model() != first }) {
		return t.describeClasses((*Target).Model)
	}
	return first
}
