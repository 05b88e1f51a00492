package traffic

import (
	"slices"
	"strings"

	"loadgen/internal/scenario"
)

// These formats of traces are told by the names of their columns.
const (
	bailianFormat fileFormat = "Bailian"
	vidurFormat   fileFormat = "vidur"
)

// maxTraceFields bounds the names that are remembered, since every row of JSON could have new ones.
const maxTraceFields = 1000

// A traceLayout is what the names of a trace's columns show.
type traceLayout struct {
	isTable     bool
	time, input heading
	// hasParents is set if rows have Bailian's link to the turn before.
	hasParents bool
	// hasBlocks is set if rows have hash ids.
	hasBlocks bool
	// unused holds the fields that had a value and are not replayed, as first seen. isUnused has their names.
	unused   []heading
	isUnused map[string]bool
}

func (l *traceLayout) format() fileFormat {
	switch {
	case l.hasParents:
		return bailianFormat
	case l.time.name == vidurTimeName:
		return vidurFormat
	case l.input.name == azureInputName:
		return azureFormat
	case l.input.name == burstGPTInputName:
		return burstGPTFormat
	case l.isTable:
		return otherCSVFormat
	}
	return mooncakeFormat
}

// isPublishedInSeconds reports whether the format's publisher says what its numbers count.
// Mooncake's names prove nothing, since GuideLLM uses them with seconds. Azure publishes dates.
func (l *traceLayout) isPublishedInSeconds() bool {
	return slices.Contains([]fileFormat{bailianFormat, vidurFormat, burstGPTFormat}, l.format())
}

// usualUnit is Mooncake's for JSON and for a table with Mooncake's names, and otherwise seconds.
func (l *traceLayout) usualUnit() scenario.TimeUnit {
	if l.format() == mooncakeFormat || l.input.name == mooncakeInputName {
		return scenario.Milliseconds
	}
	return scenario.Seconds
}

// leaveOut notes a field of a row that is not replayed.
func (l *traceLayout) leaveOut(field heading, value string) {
	if l.isUnused[field.name] || len(l.unused) >= maxTraceFields {
		return
	}
	value = strings.TrimSpace(value)
	isEmpty := isBlank(value) || value == "[]" || value == "{}"
	if field.name == bailianParentName {
		l.hasParents = true
		// The first turn of a conversation has no parent.
		isEmpty = isEmpty || value == "-1"
	}
	if isEmpty {
		return
	}
	if l.isUnused == nil {
		l.isUnused = map[string]bool{}
	}
	l.isUnused[field.name] = true
	l.unused = append(l.unused, field)
}

// UnusedFields names, as the file does, the fields of a trace that are not replayed.
type UnusedFields struct {
	// Labels only name or describe a row. Others may have shaped the recorded requests.
	Labels, Others []string
	// LinkRows is set if one of the Others joins rows into sessions.
	LinkRows bool
}

// traceLabelNames are fields that name a row, or that describe how it went. The empty
// name and "unnamed0" are what pandas calls a table's row numbers.
var traceLabelNames = []string{
	"", "unnamed0", "n", "no", "row", "index", "id", "uuid", "requestid", "reqid", "traceid",
	"name", "label", "labels", "tag", "tags", "note", "notes", "comment", "source",
	"totaltokens", "numtotaltokens", "pdratio", "elapsedtime", "latency", "latencyms", "ttft", "ttftms",
}

// publishedLabelNames are the other columns that a format's own files have.
var publishedLabelNames = map[fileFormat][]string{
	burstGPTFormat: {"model", "logtype"},
	bailianFormat:  {"chatid", "type", "turn"},
}

// sessionFieldNames are the fields that join rows into sessions.
var sessionFieldNames = []string{"sessionid", "conversationid", "chatid", bailianParentName, "turn", "delay"}

func (l *traceLayout) unusedFields() (fields UnusedFields) {
	labels := slices.Concat(traceLabelNames, publishedLabelNames[l.format()])
	for _, field := range l.unused {
		if slices.Contains(labels, field.name) {
			fields.Labels = append(fields.Labels, field.text)
			continue
		}
		fields.Others = append(fields.Others, field.text)
		fields.LinkRows = fields.LinkRows || slices.Contains(sessionFieldNames, field.name)
	}
	return fields
}

// Split tells the skips that leave out a recorded request from those of blank lines, comments and the like.
func (s Skips) Split() (requests Skips, otherLines int) {
	requests = Skips{}
	for reason, n := range s {
		if slices.Contains([]skipError{skipNoInput, skipNoOutput, skipNoTime}, skipError(reason)) {
			requests[reason] = n
		} else {
			otherLines += n
		}
	}
	return requests, otherLines
}
