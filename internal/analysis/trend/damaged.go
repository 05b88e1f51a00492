package trend

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
)

// damagedNight makes a night of a folder that does not open. It takes the date and the scenario's
// name from whatever is left, and leaves them zero if nothing is.
func damagedNight(folder, flaw string) Night {
	n := Night{Run: filepath.Base(folder), flaw: flaw, isUnreadable: true}
	for _, dir := range []string{folder, rundir.ShardDir(folder, 0)} {
		manifest := headOf(filepath.Join(dir, rundir.ManifestFile))
		summary := headOf(filepath.Join(dir, rundir.SummaryFile))
		events := headOf(filepath.Join(dir, rundir.EventsFile))
		n.Started = cmp.Or(n.Started, firstDateIn(manifest), firstDateIn(summary), firstDateIn(events))
		n.scenario = cmp.Or(n.scenario, scenarioIn(summary, "name"), scenarioIn(manifest, "scenario.name"))
	}
	return n
}

// headOf returns the start of a file, or nothing if it cannot be read.
func headOf(path string) []byte {
	const enough = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(file, enough))
	return head
}

// savedDate matches when a run started or an event happened, even in a file that is no longer JSON.
var savedDate = regexp.MustCompile(`"(?:started|wall)":\s*"([^"]+)"`)

func firstDateIn(text []byte) time.Time {
	match := savedDate.FindSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	date, _ := time.Parse(time.RFC3339Nano, string(match[1]))
	return date
}

// scenarioIn returns the scenario's name at a path in some JSON, which may be cut short, or "".
func scenarioIn(text []byte, path string) string {
	name := gjson.GetBytes(text, path)
	if name.Type != gjson.String || !gjson.Valid(name.Raw) {
		return ""
	}
	return cmp.Or(name.Str, Unnamed)
}

// guessDate gives a night without a date its place among the runs that have one.
func (n *Night) guessDate(folder string, dated []Night) {
	modified := oldestModification(folder)
	peers := peersInOrder(n.Run, dated, stemOf)
	if len(peers) == 0 {
		// Names such as 2026-12-25-chat may be in order only within each scenario.
		peers = peersInOrder(n.Run, dated, shapeOf)
	}
	if len(peers) == 0 {
		n.Started = modified
		n.flaw += "; its date is that of its files, so remove it if it is old"
		return
	}
	next, _ := slices.BinarySearchFunc(peers, n.Run, func(peer Night, name string) int {
		return compareNames(peer.Run, name)
	})
	if next < len(peers) {
		n.Started = peers[next].Started.Add(-time.Nanosecond)
		return
	}
	// It is after its peers, and its files may show that it is after other runs too.
	n.Started = peers[len(peers)-1].Started.Add(time.Nanosecond)
	if modified.After(n.Started) {
		n.Started = modified
	}
}

// peersInOrder returns the runs whose names have the same pattern as a folder's, in the
// order of their names. It returns none if that is not the order of their dates.
func peersInOrder(name string, dated []Night, patternOf func(string) string) []Night {
	if stemOf(name) == "" || dayOrMonthFirst.MatchString(name) {
		return nil
	}
	peers := slices.DeleteFunc(slices.Clone(dated), func(n Night) bool { return patternOf(n.Run) != patternOf(name) })
	slices.SortFunc(peers, func(a, b Night) int { return compareNames(a.Run, b.Run) })
	backwards := 0
	for i := 1; i < len(peers); i++ {
		if peers[i].Started.Before(peers[i-1].Started) {
			backwards++
		}
	}
	// Now and then an old night is run again.
	if backwards > len(peers)/10 {
		return nil
	}
	return peers
}

// oldestModification returns a time by which a folder was there, or the present if it has none.
func oldestModification(folder string) time.Time {
	oldest := time.Now()
	paths := []string{folder}
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		// Another file could have been copied in with a date of its own.
		if slices.Contains(runFiles, entry.Name()) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	for _, path := range paths {
		if info, err := os.Lstat(path); err == nil && info.ModTime().Before(oldest) {
			oldest = info.ModTime()
		}
	}
	return oldest
}

// suspects returns the scenarios that a damaged night may belong to, or none if it could be any.
func (n *Night) suspects(runs []Night) (names []string) {
	if n.scenario != "" {
		return []string{n.scenario}
	}
	for _, run := range runs {
		if shapeOf(run.Run) == shapeOf(n.Run) && !slices.Contains(names, run.scenario) {
			names = append(names, run.scenario)
		}
	}
	return names
}

// isLongPast reports whether some scenario has run twice since the night. By then its own has run again, or is retired.
func (n *Night) isLongPast(runs []Night) bool {
	since := map[string]int{}
	for _, run := range runs {
		if run.Started.After(n.Started) {
			since[run.scenario]++
		}
		if since[run.scenario] > 1 {
			return true
		}
	}
	return false
}

// lostFile says which of a run's files is missing or empty, or returns "".
func lostFile(folder string, names ...string) string {
	for _, name := range names {
		info, err := os.Stat(filepath.Join(folder, name))
		switch {
		case os.IsNotExist(err):
			return fmt.Sprintf("its %s is missing", name)
		case err == nil && info.Size() == 0:
			return fmt.Sprintf("its %s is empty", name)
		}
	}
	return ""
}
