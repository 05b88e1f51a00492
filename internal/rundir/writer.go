package rundir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"

	"loadgen/internal/support/exit"
	"loadgen/pkg/metrics"
)

// A Writer is the one process's hold on a run directory.
type Writer struct {
	Requests *Log[metrics.Record]
	Events   *Log[Event]

	opts         Options
	stopWatching func()

	// mu guards the rest, which rescue.go uses to move a run whose files have been taken away.
	mu sync.Mutex
	// dir is the folder that is being written, and held and hooksLog are its open files.
	dir      string
	held     []*heldLog
	hooksLog *os.File
	// manifest is run.json as it was last saved.
	manifest []byte
	// home is the absolute path at which the run began, and shardFolder is a shard's place in it.
	home, shardFolder string
	// rescueID ends the name of the folder that the run is moved to, and rescued is that folder.
	rescueID, rescued string
	// lost says what was taken away first. isStranded is set if no other folder would take the run.
	lost       error
	isStranded bool
	// isHandedOver is set once the files are the user's to move.
	isHandedOver bool
}

// Options says what a Writer does when the disk is full, or its files are taken away.
type Options struct {
	// Failed is told when a log can take no more, or has lost its place.
	Failed func(error)
	// LastResort gets the lines that fit on no disk.
	LastResort io.Writer
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

// NewDir makes a new folder under runs/ for a run with the given name.
func NewDir(name string, now time.Time) (string, error) {
	base := filepath.Join("runs", now.Format("20060102-150405"))
	name = unsafeInName.ReplaceAllString(name, "-")
	if name != "" {
		base += "-" + name[:min(len(name), 60)]
	}
	if err := os.MkdirAll("runs", 0o777); err != nil {
		return "", unwritable("runs", err)
	}
	dir := base
	for n := 2; ; n++ {
		err := os.Mkdir(dir, 0o777)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", unwritable("runs", err)
		}
		dir = fmt.Sprint(base, "-", n)
	}
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot write results to %s: %w; choose another folder with --out", dir, err)
}

// CheckUnused refuses a folder that holds a run, or the shards of one unless
// this process is to be among them.
func CheckUnused(dir string, sharded bool) error {
	for _, name := range []string{ManifestFile, RequestsFile, EventsFile, shardsFolder} {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil && (name != shardsFolder || !sharded) {
			return used(dir)
		}
	}
	return nil
}

func used(dir string) error {
	return exit.Errorf(exit.BadInput,
		"%s already holds a run, which is never overwritten; choose another --out\n"+
			"if that run was cut short, continue it with: loadgen run --resume %[1]s", dir)
}

// Create starts a run in a folder that holds none.
func Create(dir string, m *Manifest, opts Options) (*Writer, error) {
	if err := CheckUnused(dir, false); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, unwritable(dir, err)
	}
	w, err := open(dir, os.O_EXCL, opts)
	if errors.Is(err, fs.ErrExist) {
		return nil, used(dir)
	} else if err != nil {
		return nil, unwritable(dir, err)
	}
	if err := w.SaveManifest(m); err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

// Reopen continues a run, and trims a torn last line from each log.
func Reopen(dir string, opts Options) (*Writer, error) {
	w, err := open(dir, 0, opts)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("another process is writing %s; wait for it to end, or stop it", dir)
	}
	return w, err
}

func open(dir string, flags int, opts Options) (*Writer, error) {
	requests, requestsSize, err := openLog(filepath.Join(dir, RequestsFile), flags)
	if err != nil {
		return nil, err
	}
	events, eventsSize, err := openLog(filepath.Join(dir, EventsFile), flags)
	if err != nil {
		_ = requests.Close()
		return nil, err
	}
	w := &Writer{
		Requests: newLog[metrics.Record](requests, requestsSize, opts.LastResort, opts.Failed),
		Events:   newLog[Event](events, eventsSize, opts.LastResort, opts.Failed),
		opts:     opts,
		dir:      dir,
		rescueID: NewSalt()[:6],
	}
	w.held = []*heldLog{
		{name: RequestsFile, file: requests, log: w.Requests},
		{name: EventsFile, file: events, log: w.Events},
	}
	for _, held := range w.held {
		held.hasStableID = held.isNamed(dir)
	}
	w.home, _ = filepath.Abs(dir)                                 // without it, a rescue goes to the working directory
	w.manifest, _ = os.ReadFile(filepath.Join(dir, ManifestFile)) // a new run has none yet
	stop := make(chan struct{})
	var watching sync.WaitGroup
	watching.Go(func() { w.watch(stop) })
	w.stopWatching = sync.OnceFunc(func() {
		close(stop)
		watching.Wait()
	})
	return w, nil
}

// openLog locks a log, and returns its size up to the last line feed. The lock
// ends with the process, however that ends.
func openLog(path string, flags int) (*os.File, int64, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND|flags, 0o666)
	if err != nil {
		return nil, 0, err
	}
	// Any other error means a file system without locks.
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		_ = f.Close()
		return nil, 0, err
	}
	size, err := trim(f)
	if err != nil {
		_ = f.Close()
		return nil, 0, err
	}
	return f, size, nil
}

func trim(f *os.File) (int64, error) {
	whole, _, err := WholeLines(f)
	if err != nil {
		return 0, err
	}
	return whole, f.Truncate(whole)
}

// WholeLines returns a file's length up to its last line feed, and its size.
func WholeLines(f *os.File) (whole, size int64, err error) {
	size, err = f.Seek(0, io.SeekEnd)
	if err != nil {
		return 0, 0, err
	}
	const blockSize = 64 << 10
	for end := size; end > 0; end -= blockSize {
		start := max(end-blockSize, 0)
		block := make([]byte, end-start)
		if _, err := f.ReadAt(block, start); err != nil {
			return 0, 0, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			return start + int64(i) + 1, size, nil
		}
	}
	return 0, size, nil
}

// InUse reports whether a process is writing the run in dir.
func InUse(dir string) bool {
	f, err := os.Open(filepath.Join(dir, RequestsFile))
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }()
	return errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

// SaveManifest replaces run.json.
func (w *Writer) SaveManifest(m *Manifest) error {
	data, err := indentedJSON(m)
	if err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	// The folder may be another run's by now.
	w.check()
	w.manifest = data
	if m.Shards > 0 {
		w.noteShard(m)
	}
	if w.isStranded {
		return w.lost
	}
	return WriteFile(filepath.Join(w.dir, ManifestFile), data)
}

// noteShard makes a rescue move the shard to the same folder as the others of its run.
func (w *Writer) noteShard(m *Manifest) {
	w.rescueID = m.Salt
	if w.shardFolder == "" {
		w.shardFolder = ShardDir("", m.Shard)
		w.home = filepath.Dir(filepath.Dir(w.home))
	}
}

// Close flushes the logs and lets go of the run.
func (w *Writer) Close() error {
	w.stopWatching()
	var spillErr error
	if w.isStranded {
		// Close reports a failure to write.
		_ = w.Requests.Flush()
		_ = w.Events.Flush()
		spillErr = w.spill()
	}
	if w.hooksLog != nil {
		_ = w.hooksLog.Close()
	}
	return cmp.Or(w.Requests.Close(), w.Events.Close(), spillErr)
}

// IsStranded reports whether the run's files have been taken away, and no other folder would take them.
func (w *Writer) IsStranded() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.isStranded
}

// Discard removes a run that measured nothing, so that the same folder can be
// tried again. The hooks' log stays.
func (w *Writer) Discard() {
	_ = w.Close()
	if w.isStranded {
		return
	}
	for _, name := range []string{ManifestFile, RequestsFile, EventsFile, "."} {
		_ = os.Remove(filepath.Join(w.dir, name))
	}
}
