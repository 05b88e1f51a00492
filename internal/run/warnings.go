package run

import (
	"fmt"

	"loadgen/internal/analysis"
	"loadgen/internal/support/console"
)

// warnings sees that whatever is warned of is saved with the run, even if the run
// has no folder yet.
type warnings struct {
	console *console.Console
	// journal is nil until the run has begun. Until then, warnings wait in unsaved.
	journal *journal
	unsaved []analysis.Note
}

// add prints a warning at once, and saves it as soon as it can.
func (w *warnings) add(code analysis.Code, format string, args ...any) {
	if w.journal != nil {
		w.journal.warn(code, format, args...)
		return
	}
	message := w.console.Secrets.Hide(fmt.Sprintf(format, args...))
	w.console.Warnf("%s", message)
	w.unsaved = append(w.unsaved, analysis.Note{Code: code, Message: message})
}

func (w *warnings) saveTo(j *journal) {
	w.journal = j
	for _, note := range w.unsaved {
		j.warn(note.Code, "%s", note.Message)
	}
	w.unsaved = nil
}
