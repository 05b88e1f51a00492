package agents

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/source/traffic"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// Options are all that reading a trace depends on.
type Options struct {
	// Path is a file or a folder.
	Path string
	// Unit is that of the trace's times, or 0 to go by the format.
	Unit time.Duration
}

// Detect reports whether a path is for Load: a folder, or a file whose requests are linked. Any other file,
// and one that cannot be opened, is left to the reader of flat traces. It may read the whole file.
func Detect(path string) bool {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return info.IsDir()
	}
	format, _ := formatOf(path)
	return format != ""
}

// formatOf reads a file until it shows a link. The format is empty if it has none.
func formatOf(path string) (format Format, err error) {
	file, err := traffic.OpenObjects(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	parser := traffic.NewLinkedParser(0)
	finder := newLinkFinder()
	err = file.Each(func(object gjson.Result, _ int) error {
		format = finder.add(parser.Split(object))
		if format != "" {
			return io.EOF
		}
		return nil
	})
	return format, err
}

// Load reads a trace through. Its errors are marked as bad input, and name the file and the entry.
func Load(o Options) (*Trace, error) { return load(o, MaxBytes) }

func load(o Options, limit int64) (*Trace, error) {
	t := &Trace{Path: o.Path}
	if err := t.read(o.Unit, &budget{limit: limit}); err != nil {
		return nil, exit.With(exit.BadInput, err)
	}
	// Only now are the links known that have to be led around a request which cannot be sent.
	if n := t.keep(func(r *Request) bool { return r.Input > 0 || r.hasLiteralPrompt() }); n > 0 {
		t.notef(IgnoredInput, "skipped %s (no input tokens)", units.Plural(n, "request"))
	}
	if len(t.Tasks) == 0 {
		return nil, exit.Errorf(exit.BadInput, "%s: the trace has no request with input tokens", t.Path)
	}
	slices.SortStableFunc(t.Tasks, func(a, b *Task) int { return cmp.Compare(a.Start, b.Start) })
	t.startAt(t.Tasks[0].Start)
	t.countReusable()
	return t, nil
}

func (t *Trace) read(unit time.Duration, memory *budget) (err error) {
	if info, err := os.Stat(t.Path); err == nil && info.IsDir() {
		return t.readFolder(unit, memory)
	}
	t.Format, err = formatOf(t.Path)
	switch {
	case err != nil:
		return err
	case t.Format == WEKA:
		return t.readConversations([]string{t.Path}, unit, memory)
	case t.Format == "":
		return fmt.Errorf("%s: no request is linked to another, so this is not an agent trace", t.Path)
	}
	return t.readRows(unit, memory)
}

// MaxBytes bounds the memory of a trace's model, which is held whole.
const MaxBytes = 1 << 30

// These are about the bytes that the parts of the model take, with what reading and selecting add.
const (
	bytesPerRequest = 1000
	bytesPerRun     = 50
	bytesPerName    = 100
)

// A budget counts the memory that the readers of one trace have used.
type budget struct {
	limit int64
	used  atomic.Int64
}

func (b *budget) spend(bytes int) error {
	if b.used.Add(int64(bytes)) > b.limit {
		return fmt.Errorf("up to here, the trace needs more than the limit of %d MiB of memory; "+
			"replay a part of it, such as its first lines or fewer files", b.limit>>20)
	}
	return nil
}
