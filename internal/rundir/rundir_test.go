package rundir

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"loadgen/internal/support/exit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var quiet = Options{Failed: func(error) {}, LastResort: io.Discard}

func TestARunIsNeverOverwrittenOrWrittenTwice(t *testing.T) {
	dir := t.TempDir()
	w, err := Create(dir, &Manifest{Format: Format}, quiet)
	must(t, err)
	if _, err := Create(dir, &Manifest{}, quiet); exit.CodeOf(err) != exit.BadInput {
		t.Errorf("a second Create: %v", err)
	}
	_, err = Reopen(dir, quiet)
	if err == nil || !strings.Contains(err.Error(), "another process is writing") || !InUse(dir) {
		t.Errorf("Reopen while it is held: %v", err)
	}
	must(t, w.Close())
	w, err = Reopen(dir, quiet)
	must(t, err)
	must(t, w.Close())
}

func TestNewDirsDiffer(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, want := range []string{"runs/20260102-030405-..-a-b", "runs/20260102-030405-..-a-b-2"} {
		if got, err := NewDir("../a b", time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestReopenTrimsATornLine(t *testing.T) {
	long := strings.Repeat("x", 200<<10)
	for _, c := range []struct{ before, want string }{
		{"", ""},
		{"{}\n", "{}\n"},
		{"{}\n{\"a", "{}\n"},
		{"{}\n" + long, "{}\n"},
		{long, ""},
	} {
		path := filepath.Join(t.TempDir(), EventsFile)
		must(t, os.WriteFile(path, []byte(c.before), 0o666))
		w, err := Reopen(filepath.Dir(path), quiet)
		must(t, err)
		must(t, w.Close())
		if got, _ := os.ReadFile(path); string(got) != c.want {
			t.Errorf("%.20q became %.20q, want %q", c.before, got, c.want)
		}
	}
}

func TestManifestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		`{"format": 2, "scenario": 7}`: "has format 2, and this loadgen reads up to format 1",
		`{"name": "x"}`:                "names no format",
		`{"format": 1`:                 "is damaged",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, ManifestFile), []byte(text), 0o666))
		if _, err := ReadManifest(dir); exit.CodeOf(err) != exit.BadInput || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestTailReadsEachLineOnce(t *testing.T) {
	tail := Tail[int]{Path: filepath.Join(t.TempDir(), "log")}
	var got []int
	for _, text := range []string{"1\n2", "1\n23\r\n\nx\n4\n5"} {
		must(t, os.WriteFile(tail.Path, []byte(text), 0o666))
		must(t, tail.Read(func(n *int) { got = append(got, *n) }))
	}
	if !slices.Equal(got, []int{1, 23, 4}) || !tail.Torn || tail.Damaged != 1 || tail.FirstDamaged != 4 {
		t.Errorf("read %v with %+v", got, tail)
	}
}

// A smallDisk takes only so many bytes.
type smallDisk struct {
	bytes.Buffer
	room int
}

func (d *smallDisk) Write(p []byte) (int, error) {
	n, _ := d.Buffer.Write(p[:min(len(p), d.room-d.Len())])
	if n < len(p) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

func (d *smallDisk) Truncate(size int64) error {
	d.Buffer.Truncate(int(size))
	return nil
}

func (*smallDisk) Close() error { return nil }
func (*smallDisk) Sync() error  { return nil }
func (*smallDisk) Name() string { return RequestsFile }

func TestAFullDiskLosesNoLine(t *testing.T) {
	for _, temp := range []string{t.TempDir(), filepath.Join(t.TempDir(), "absent")} {
		t.Setenv("TMPDIR", temp)
		var stderr bytes.Buffer
		var told []error
		disk := &smallDisk{room: 10}
		log := newLog[int](disk, 0, &stderr, func(err error) { told = append(told, err) })
		for n := 100; n < 105; n++ {
			log.Append(&n)
			_ = log.Flush()
		}
		err := log.Close()
		if files, _ := filepath.Glob(filepath.Join(temp, "*")); len(files) == 1 {
			rescued, _ := os.ReadFile(files[0])
			stderr.Write(rescued)
		}
		noLineLost := disk.String() == "100\n101\n" && stderr.String() == "102\n103\n104\n"
		if !noLineLost || len(told) != 1 || !errors.Is(err, syscall.ENOSPC) {
			t.Errorf("the disk has %q and the rescue %q; told %v, and Close gave %v", disk, &stderr, told, err)
		}
	}
}

func TestShardsAreRescuedToOneFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "run")
	var writers []*Writer
	for i := range 2 {
		w, err := Create(ShardDir(dir, i), &Manifest{Format: Format, Salt: "salt", Shards: 2, Shard: i}, quiet)
		must(t, err)
		writers = append(writers, w)
	}
	must(t, os.RemoveAll(dir))
	for i, w := range writers {
		if w.Check() == nil || w.Rescued() != dir+"-rescued-salt" {
			t.Errorf("shard %d was rescued to %q", i, w.Rescued())
		}
		must(t, w.Close())
		_, err := ReadManifest(ShardDir(w.Rescued(), i))
		must(t, err)
	}
}

func TestARunThatNoFolderTakesGoesToTheLastResort(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "parent")
	t.Setenv("TMPDIR", parent)
	var stderr bytes.Buffer
	opts := Options{Failed: func(error) {}, LastResort: &stderr}
	w, err := Create(filepath.Join(parent, "run"), &Manifest{Salt: "pepper"}, opts)
	must(t, err)
	must(t, os.RemoveAll(parent))
	lost := w.Check()
	w.Events.Append(&Event{Message: "the last line"})
	err = w.Close()
	text := stderr.String()
	if lost == nil || err == nil || !strings.Contains(text, "pepper") || !strings.Contains(text, "the last line") {
		t.Errorf("Check gave %v and Close %v, after writing %q", lost, err, text)
	}
}
