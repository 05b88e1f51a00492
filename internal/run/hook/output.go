package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"loadgen/internal/support/safe"
)

const (
	pollEvery = 100 * time.Millisecond
	// linePatience is how long part of a line waits for the rest.
	linePatience = 500 * time.Millisecond
	// maxBurst is how much of the output between two polls is logged. Its end is kept.
	maxBurst = 8 << 20
	// longestLine is where a line is broken.
	longestLine = 64 << 10
	quotedLines = 12
)

// colour matches the escape codes with which servers colour their logs.
var colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)

// An output follows what a command and its children write. They write to a
// pipe, which a relay process copies to a nameless file. If loadgen read the
// pipe itself, a server that a hook leaves behind would die when loadgen ends.
// If they wrote to the file, a command that opens /dev/stderr would empty it.
type output struct {
	runner *Runner
	label  string
	// relayed is closed once every writer has gone, and all is in the file.
	relayed chan struct{}

	mu     sync.Mutex
	file   *os.File // nil once closed
	offset int64
	// unfinished is the start of a line, which last grew at grew.
	unfinished string
	grew       time.Time
	last       []string
}

// newOutput returns a pipe for a command to write to, and follows it until no process has it open.
func (r *Runner) newOutput(label string) (writer *os.File, out *output, err error) {
	file, err := os.CreateTemp("", "loadgen-hook-")
	if err != nil {
		return nil, nil, fmt.Errorf("its output needs a temporary file (set TMPDIR): %w", err)
	}
	_ = os.Remove(file.Name())
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	defer func() { _ = reader.Close() }()
	// A full disk must not end the writers, so the second cat drops what the first could not save.
	relay := shell(context.Background(), "cat || cat > /dev/null", nil)
	relay.Stdin = reader
	relay.Stdout = file
	if err := relay.Start(); err != nil {
		return nil, nil, errors.Join(err, file.Close(), writer.Close())
	}
	out = &output{runner: r, label: label, file: file, relayed: make(chan struct{})}
	go func() {
		_ = relay.Wait()
		close(out.relayed)
	}()
	go out.follow()
	r.outputs = append(slices.DeleteFunc(r.outputs, (*output).closed), out)
	return writer, out, nil
}

func (o *output) follow() {
	for !o.closed() {
		o.catchUp(linePatience)
	}
}

func (o *output) closed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.file == nil
}

// catchUp waits a moment for the writers to end, and logs what is new. Part of
// a line is logged if it has not grown for the given time.
func (o *output) catchUp(patience time.Duration) {
	ended := false
	select {
	case <-o.relayed:
		ended = true
	case <-time.After(pollEvery):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.file == nil:
	case ended:
		o.finish()
	default:
		o.read()
		if time.Since(o.grew) >= patience || len(o.unfinished) > longestLine {
			// A secret that is cut in two would not be recognized.
			o.logUpTo(o.runner.Secrets.SafeCut(o.unfinished))
		}
	}
}

// close logs the rest, and stops following.
func (o *output) close() {
	o.catchUp(0)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		o.finish()
	}
}

func (o *output) finish() {
	o.read()
	o.logUpTo(len(o.unfinished))
	_ = o.file.Close()
	o.file = nil
}

// read logs the lines that have been finished since the last call.
func (o *output) read() {
	info, err := o.file.Stat()
	if err != nil || info.Size() == o.offset {
		return
	}
	start := max(o.offset, info.Size()-maxBurst)
	data, _ := io.ReadAll(io.NewSectionReader(o.file, start, info.Size()-start))
	text := string(data)
	if start > o.offset {
		o.unfinished = fmt.Sprintf("(%d bytes left out)\n", start-o.offset)
		text = text[strings.IndexAny(text, "\r\n")+1:]
	}
	o.offset = info.Size()
	o.unfinished += text
	o.grew = time.Now()
	o.logUpTo(strings.LastIndexAny(o.unfinished, "\r\n") + 1)
}

// logUpTo logs the first n bytes of the unfinished text. A carriage return ends
// a line too, as in a progress bar.
func (o *output) logUpTo(n int) {
	text := o.runner.Secrets.Hide(colour.ReplaceAllString(o.unfinished[:n], ""))
	o.unfinished = o.unfinished[n:]
	var labelled strings.Builder
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line = safe.Line(line)
		labelled.WriteString(o.label + "| " + line + "\n")
		o.last = append(o.last[max(len(o.last)-quotedLines+1, 0):], line)
	}
	if labelled.Len() > 0 {
		o.runner.appendToLog(labelled.String())
	}
}

// lastLines logs all that has been written, and quotes its end, each line after a line break.
func (o *output) lastLines() (quoted string) {
	o.catchUp(0)
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, line := range o.last {
		quoted += "\n  | " + safe.Clip(line, 300)
	}
	return quoted
}
