package rundir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// checkEvery is how often a Writer looks whether its files are still in place.
const checkEvery = 500 * time.Millisecond

// A heldLog is a log's open file, which keeps every line even after it has lost its name.
type heldLog struct {
	name string
	file *os.File
	log  interface {
		written() int64
		replaceFile(replace func() (file, int64, error)) error
	}
	// hasStableID is false on a file system that does not show an open file and its name to be the same.
	hasStableID bool
}

// isNamed reports whether the log's name in dir leads to the open file.
func (h *heldLog) isNamed(dir string) bool {
	named, nameErr := os.Stat(filepath.Join(dir, h.name))
	open, openErr := h.file.Stat()
	return nameErr == nil && openErr == nil && os.SameFile(named, open)
}

// isGone reports whether a file does not exist. Any other failure to look may pass, and proves nothing.
func isGone(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ESTALE)
}

// loss says what has happened to the log in dir, or returns nil.
func (h *heldLog) loss(dir string) error {
	path := filepath.Join(dir, h.name)
	// This comes before the file's size, which may only have grown since.
	written := h.log.written()
	named, nameErr := os.Stat(path)
	open, openErr := h.file.Stat()
	isKnown := nameErr == nil && openErr == nil
	switch {
	case isGone(path):
		return fmt.Errorf("%s was deleted or moved during the run", path)
	case isKnown && h.hasStableID && !os.SameFile(named, open):
		return fmt.Errorf("%s was replaced during the run", path)
	case isKnown && open.Size() < written:
		return fmt.Errorf("%s was overwritten during the run, which destroyed its earlier lines", path)
	}
	return nil
}

// moveTo copies the log into dir, and makes it go on there.
func (h *heldLog) moveTo(dir string) error {
	return h.log.replaceFile(func() (file, int64, error) {
		moved, _, err := openLog(filepath.Join(dir, h.name), os.O_EXCL)
		if err != nil {
			return nil, 0, err
		}
		size, err := copyAll(moved, h.file)
		if err != nil {
			return nil, 0, errors.Join(err, moved.Close())
		}
		h.file = moved
		h.hasStableID = h.isNamed(dir)
		return moved, size, nil
	})
}

// copyAll copies a file from its start, and leaves its position alone.
func copyAll(to io.Writer, from *os.File) (int64, error) {
	info, err := from.Stat()
	if err != nil {
		return 0, err
	}
	return io.Copy(to, io.NewSectionReader(from, 0, info.Size()))
}

// watch checks the files until stop is closed.
func (w *Writer) watch(stop <-chan struct{}) {
	ticker := time.NewTicker(checkEvery)
	defer ticker.Stop()
	for {
		select {
		case <-stop:
			return
		case <-ticker.C:
			_ = w.Check() // it tells Options.Failed
		}
	}
}

// Check fails if the run's files have ever been taken from their place. The Writer
// has then told Options.Failed, and has moved the whole run to the folder that Rescued gives.
func (w *Writer) Check() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.check()
	return w.lost
}

// HandOver ends the checks, so that the files may be packed or moved. Lines still go to the open logs.
func (w *Writer) HandOver() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.isHandedOver = true
}

// HasManifest reports whether a folder still holds its run.json.
func HasManifest(dir string) bool { return !isGone(filepath.Join(dir, ManifestFile)) }

func (w *Writer) check() {
	if w.isStranded || w.isHandedOver {
		return
	}
	if w.hooksLog == nil {
		w.hooksLog, _ = os.Open(filepath.Join(w.dir, HooksFile)) // it appears with the first hook
	}
	loss := w.loss()
	if loss == nil {
		return
	}
	if w.lost == nil {
		w.lost = loss
		w.opts.Failed(loss)
	}
	// A folder beside the run's is on the disk that was chosen for results, so it comes first.
	parent := filepath.Dir(w.home)
	w.isStranded = w.rescueUnder(parent) != nil && w.rescueUnder(os.TempDir()) != nil
}

func (w *Writer) loss() error {
	if isGone(w.dir) {
		return fmt.Errorf("%s was deleted or moved during the run", w.dir)
	}
	for _, held := range w.held {
		if err := held.loss(w.dir); err != nil {
			return err
		}
	}
	if path := filepath.Join(w.dir, ManifestFile); w.manifest != nil && isGone(path) {
		return fmt.Errorf("%s was deleted or moved during the run", path)
	}
	return nil
}

// rescueUnder moves the run to a new folder in parent. The shards of one run all choose the same.
func (w *Writer) rescueUnder(parent string) error {
	if _, err := os.Stat(parent); err != nil {
		return err
	}
	run := filepath.Join(parent, filepath.Base(w.home)+"-rescued-"+w.rescueID)
	dir := filepath.Join(run, w.shardFolder)
	if err := os.MkdirAll(filepath.Dir(dir), 0o777); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	if err := w.copyTo(dir); err != nil {
		_ = os.RemoveAll(dir) // whichever file a log has now is still open
		return err
	}
	w.dir = dir
	w.rescued = run
	return nil
}

func (w *Writer) copyTo(dir string) error {
	for _, held := range w.held {
		if err := held.moveTo(dir); err != nil {
			return err
		}
	}
	if w.hooksLog != nil {
		// No figure depends on the hooks' log, so it cannot fail the rescue.
		if hooks, err := os.Create(filepath.Join(dir, HooksFile)); err == nil {
			_, _ = copyAll(hooks, w.hooksLog)
			_ = hooks.Close()
		}
	}
	return WriteFile(filepath.Join(dir, ManifestFile), w.manifest)
}

// Rescued returns the folder that the run has been moved to, which is not a shard's own, or "" if it has not been.
func (w *Writer) Rescued() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.rescued
}

// spill gives the last resort a run that no folder would take.
func (w *Writer) spill() error {
	out := w.opts.LastResort
	_, _ = fmt.Fprintf(out, "%s:\n%s", ManifestFile, w.manifest)
	for _, held := range w.held {
		_, _ = fmt.Fprintf(out, "%s:\n", held.name)
		_, _ = copyAll(out, held.file)
	}
	return errors.New("no other folder could take the run, so its three files are on standard error")
}
