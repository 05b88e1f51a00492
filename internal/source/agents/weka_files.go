package agents

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"loadgen/internal/source/traffic"
	"loadgen/internal/support/textfile"
	"loadgen/internal/support/units"
)

// maxReaders bounds the files that are read at once, since each holds a whole conversation's text.
const maxReaders = 4

// readFolder reads the files of a folder that are named as JSON. It does not enter other folders.
func (t *Trace) readFolder(unit time.Duration, memory *budget) error {
	entries, err := os.ReadDir(t.Path)
	if err != nil {
		return err
	}
	var paths []string
	passed := newUnusedFields()
	for _, entry := range entries {
		path := filepath.Join(t.Path, entry.Name())
		info, err := os.Stat(path)
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case isNamedAsJSON(path) && (err != nil || info.Mode().IsRegular()):
			paths = append(paths, path)
		case mayHoldTraces(path):
			passed.others.add(entry.Name())
		default:
			passed.labels.add(entry.Name())
		}
	}
	if len(paths) == 0 && len(passed.others) > 0 {
		return fmt.Errorf("%s: the folder has no .json, .jsonl or .json.gz file; name or unpack one of %s",
			t.Path, passed.others)
	}
	if len(passed.labels) > 0 {
		t.notef(Information, "passed over %s", passed.labels)
	}
	if len(passed.others) > 0 {
		t.notef(IgnoredInput, "passed over %s; only the folder's own .json and .jsonl files are read, gzipped or not",
			passed.others)
	}
	return t.readConversations(paths, unit, memory)
}

func isNamedAsJSON(path string) bool {
	extension := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz"))
	return slices.Contains([]string{".json", ".jsonl", ".ndjson"}, extension)
}

// mayHoldTraces reports whether something that is not read could be a part of the trace all the same.
func mayHoldTraces(path string) bool {
	if inside, err := os.ReadDir(path); err == nil {
		return slices.ContainsFunc(inside, func(entry os.DirEntry) bool { return isNamedAsJSON(entry.Name()) })
	}
	name := strings.ToLower(filepath.Base(path))
	archives := []string{".gz", ".tgz", ".tar", ".zip", ".zst", ".xz", ".bz2", ".parquet", ".arrow"}
	return strings.Contains(name, ".json") || slices.Contains(archives, filepath.Ext(name))
}

// A wekaFile reads the conversations of one file.
type wekaFile struct {
	path      string
	unit      time.Duration
	memory    *budget
	globalIDs *idTable
	models    nameTable

	tasks []*Task
	found wekaFindings
	// isTrace is set once the file has shown a conversation.
	isTrace bool
	digest  textfile.Digest
	err     error
}

// wekaFindings are what the user has to be told of the conversations.
type wekaFindings struct {
	unused                                   unusedFields
	empty, idleAgents, unscoped, mixedClocks finding
	noOutput, negativeTime, spareIDs, fewIDs finding
}

// A nameTable holds one copy of each name, so that none keeps a file's text in memory.
type nameTable map[string]string

func (t nameTable) intern(name string) string {
	if _, isKnown := t[name]; !isKnown {
		name = strings.Clone(name)
		t[name] = name
	}
	return t[name]
}

func (t *Trace) readConversations(paths []string, unit time.Duration, memory *budget) error {
	t.Format = WEKA
	if unit == 0 {
		unit = time.Second
	}
	files := make([]wekaFile, len(paths))
	globalIDs := &idTable{}
	var readers errgroup.Group
	readers.SetLimit(min(runtime.GOMAXPROCS(0), maxReaders))
	var failed atomic.Bool
	for i := 0; i < len(paths) && !failed.Load(); i++ {
		f := &files[i]
		*f = wekaFile{path: paths[i], unit: unit, memory: memory, globalIDs: globalIDs, models: nameTable{}}
		readers.Go(func() error {
			if f.err = f.read(); f.err != nil {
				failed.Store(true)
			}
			return nil
		})
	}
	// Each file keeps its own error, so that the one reported does not depend on which reader was faster.
	_ = readers.Wait()
	return t.gather(files)
}

func (f *wekaFile) read() error {
	f.found.unused = newUnusedFields()
	file, err := traffic.OpenObjects(f.path)
	if err != nil {
		return err
	}
	defer file.Close()
	err = file.Each(func(object gjson.Result, line int) error {
		m := membersOf(object)
		if !isConversation(maps.Values(m)) {
			if f.isTrace {
				return errors.New(`this is not a conversation like those above, since it has no "requests"; remove it`)
			}
			return io.EOF
		}
		f.isTrace = true
		task, err := f.readConversation(m, line)
		if task != nil {
			f.tasks = append(f.tasks, task)
		}
		return err
	})
	f.digest = file.Digest()
	return err
}

// isConversation reports whether an object with these members is one of WEKA's, even a broken one.
func isConversation(all iter.Seq[traffic.Member]) bool {
	for m := range all {
		isList := m.Value.IsArray() || strings.HasPrefix(m.Value.Str, "[")
		if m.Name == "hashidscope" || m.Name == "requests" && isList {
			return true
		}
	}
	return false
}

// gather makes one trace of the files.
func (t *Trace) gather(files []wekaFile) error {
	found := wekaFindings{unused: newUnusedFields()}
	foreign := names{}
	var digests []byte
	for _, f := range files {
		if f.err != nil {
			return f.err
		}
		if !f.isTrace {
			foreign.add(filepath.Base(f.path))
			continue
		}
		t.Files = append(t.Files, f.path)
		t.Tasks = append(t.Tasks, f.tasks...)
		t.Digest = f.digest
		digests = append(digests, f.digest...)
		found.merge(f.found)
	}
	if len(t.Files) == 0 {
		return fmt.Errorf(`%s: no .json or .jsonl file here starts with a conversation in WEKA's format, `+
			`which has a list of "requests"; for a trace of another format, name its file`, t.Path)
	}
	if len(t.Files) > 1 {
		t.Digest = textfile.DigestOf(digests)
	}
	if len(foreign) > 0 {
		t.notef(IgnoredInput, "passed over %s with no conversation in WEKA's format: %s",
			units.Plural(len(files)-len(t.Files), "file"), foreign)
	}
	t.noteWEKA(found)
	return t.checkTogether()
}

// checkTogether refuses conversations that cannot be in one trace, and names those that have no id.
func (t *Trace) checkTogether() error {
	byID := map[string]*Task{}
	uses := map[string]int{}
	var firstGlobal *Task
	for _, task := range t.Tasks {
		if other := byID[task.ID]; other != nil && task.ID != "" {
			return fmt.Errorf("%s:%d: the id %s is also that of the conversation at %s:%d; "+
				"remove the copy, or give it another id", task.File, task.Line, quote(task.ID), other.File, other.Line)
		}
		byID[task.ID] = task
		uses[task.ID]++
		if task.SharesBlocks && firstGlobal == nil {
			firstGlobal = task
		}
		if task.SharesBlocks && task.BlockSize != firstGlobal.BlockSize {
			return fmt.Errorf("%s:%d: the block_size is %d, but %d at %s:%d; with the hash_id_scope global, "+
				"all need the same", task.File, task.Line, task.BlockSize,
				firstGlobal.BlockSize, firstGlobal.File, firstGlobal.Line)
		}
	}
	for i, task := range t.Tasks {
		if task.ID == "" {
			task.ID = uniqueName(fmt.Sprint("conversation", i+1), uses)
		}
	}
	return nil
}

func (w *wekaFindings) merge(other wekaFindings) {
	for name := range other.unused.labels {
		w.unused.labels.add(name)
	}
	for name := range other.unused.others {
		w.unused.others.add(name)
	}
	w.empty.merge(other.empty)
	w.idleAgents.merge(other.idleAgents)
	w.unscoped.merge(other.unscoped)
	w.mixedClocks.merge(other.mixedClocks)
	w.noOutput.merge(other.noOutput)
	w.negativeTime.merge(other.negativeTime)
	w.spareIDs.merge(other.spareIDs)
	w.fewIDs.merge(other.fewIDs)
}

func (t *Trace) noteWEKA(found wekaFindings) {
	t.noteUnused(found.unused)
	t.noteFinding(IgnoredInput, found.empty, "conversation", "had no request to replay")
	t.noteFinding(Information, found.idleAgents, "sub-agent", "had no request to replay")
	t.noteFinding(Information, found.noOutput, "request", "had no output, and will ask for 1 token")
	t.noteFinding(IgnoredInput, found.negativeTime, "request", "had a negative api_time, which is taken for 0")
	t.noteFinding(AmbiguousInput, found.unscoped, "conversation", "had sub-agents but no hash_id_scope, so it is "+
		"taken for local; say per_context if each sub-agent numbers its blocks anew")
	t.noteFinding(AmbiguousInput, found.mixedClocks, "sub-agent", "had times both before and after its own t; "+
		"only those before it are taken to count from it, so write all from the conversation's start")
	t.noteFinding(AmbiguousInput, found.spareIDs, "request", "had more hash_ids than the input has blocks, "+
		"and the rest are left out; check block_size, and that \"in\" is the whole prompt")
	t.noteFinding(AmbiguousInput, found.fewIDs, "request", "had hash_ids for only a part of the input, "+
		"so the rest is new text each time; check block_size")
}
