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
	// given holds the messages so far, since many targets may have cause for the same.
	given map[string]bool
}

// add prints a warning at once, and saves it as soon as it can.
func (w *warnings) add(code analysis.Code, format string, args ...any) {
	message := w.console.Secrets.Hide(fmt.Sprintf(format, args...))
	if w.given[message] {
		return
	}
	w.given[message] = true
	if w.journal != nil {
		w.journal.warn(code, "%s", message)
		return
	}
	w.console.Warnf("%s", message)
	w.unsaved = append(w.unsaved, analysis.Note{Code: code, Message: message})
}

// printOnce returns a Printf that leaves out the lines which it has printed before.
func printOnce(con *console.Console) func(format string, args ...any) {
	printed := map[string]bool{}
	return func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); !printed[line] {
			printed[line] = true
			con.Printf("%s", line)
		}
	}
}

func (w *warnings) saveTo(j *journal) {
	w.journal = j
	for _, note := range w.unsaved {
		j.warn(note.Code, "%s", note.Message)
	}
	w.unsaved = nil
}
