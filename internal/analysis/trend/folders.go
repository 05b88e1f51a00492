package trend

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loadgen/internal/rundir"
)

// runFiles are those that only a run writes.
var runFiles = []string{rundir.ManifestFile, rundir.RequestsFile, rundir.EventsFile, rundir.HooksFile}

// otherFolders stand beside runs, and may well be empty.
var otherFolders = []string{"sessions", "lost+found"}

// subfolders returns the folders in dir, but for out. A link such as "latest"
// is left out if its folder is there under its own name. One that leads nowhere stands for an empty folder.
func subfolders(dir, out string) (folders []string, err error) {
	entries, err := os.ReadDir(dir)
	linksLast := func(a, b os.DirEntry) int { return int(a.Type()&os.ModeSymlink) - int(b.Type()&os.ModeSymlink) }
	slices.SortStableFunc(entries, linksLast)
	var seen []os.FileInfo
	if info, err := os.Stat(out); err == nil && !holdsRunFiles(out) {
		seen = append(seen, info)
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		info, err := os.Stat(path)
		if err != nil && entry.Type()&os.ModeSymlink != 0 {
			folders = append(folders, path)
		}
		if err != nil || !info.IsDir() {
			continue
		}
		if !slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			seen = append(seen, info)
			folders = append(folders, path)
		}
	}
	return folders, err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func hasManifest(folder string) bool { return exists(filepath.Join(folder, rundir.ManifestFile)) }

// holdsRunFiles reports whether a folder has shards, or any of the runFiles.
func holdsRunFiles(folder string) bool {
	holds := func(name string) bool { return exists(filepath.Join(folder, name)) }
	return rundir.HasShards(folder) || slices.ContainsFunc(runFiles, holds)
}

// isEmptyFolder is true as well for a folder that cannot be listed.
func isEmptyFolder(folder string) bool {
	entries, _ := os.ReadDir(folder)
	return len(entries) == 0
}

// mayBeNight rules out the folders that are known to be something else, such as an earlier trend's report.
func mayBeNight(folder string) bool {
	name := filepath.Base(folder)
	return !strings.HasPrefix(name, ".") && !slices.Contains(otherFolders, name) && !summaryHas(folder, "scenarios")
}

func summaryHas(folder, field string) bool {
	summary, _ := os.ReadFile(filepath.Join(folder, rundir.SummaryFile))
	return gjson.GetBytes(summary, field).Exists()
}

// isLostNight reports whether a folder with none of the runFiles was meant for a run.
func isLostNight(folder string, runs []Night) bool {
	name := filepath.Base(folder)
	anyRun := func(test func(n Night) bool) bool { return slices.ContainsFunc(runs, test) }
	// The report of compare has a run's fields too.
	if started := firstDateIn(headOf(filepath.Join(folder, rundir.SummaryFile))); !started.IsZero() {
		if anyRun(func(n Night) bool { return n.Started.Equal(started) }) {
			return false
		}
		if !summaryHas(folder, "comparisons") {
			return true
		}
	}
	if stemOf(name) != "" && anyRun(func(n Night) bool { return wordingOf(n.Run) == wordingOf(name) }) {
		return true
	}
	// A folder such as 2026-12-25-logs goes with the run of that date, even while it is empty.
	count := leadingCount.FindString(name)
	isCompanion := count != "" && anyRun(func(n Night) bool { return leadingCount.FindString(n.Run) == count })
	return isEmptyFolder(folder) && !isCompanion && anyRun(func(n Night) bool { return stemOf(n.Run) == stemOf(name) })
}

var (
	// countedName matches a name that has a date or a count, as 2026-12-25T02 and night-9 do and 3f2a1c does not.
	countedName = regexp.MustCompile(`^(\D*)\d+(?:$|[^\pL\d]|T\d)`)
	number      = regexp.MustCompile(`\d+`)
	// leadingCount matches a name up to the end of its date or count.
	leadingCount = regexp.MustCompile(`^\D*\d+(?:[-_.:T]\d+)*`)
	// changingWord matches a word with a digit in it, such as a part of a date or a commit's hash.
	changingWord = regexp.MustCompile(`[\pL\d]*\d[\pL\d]*`)
	// dayOrMonthFirst matches a name such as 25-12-2026, which does not sort by date.
	dayOrMonthFirst = regexp.MustCompile(`^\D*\d{1,2}[-_.]\d`)
)

// stemOf returns a name up to its date or count, which becomes "0". It returns "" if there is none.
func stemOf(name string) string {
	match := countedName.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return match[1] + "0"
}

// shapeOf returns a name with "0" for each number.
func shapeOf(name string) string { return number.ReplaceAllString(name, "0") }

// wordingOf returns what the names of one job's runs have in common.
func wordingOf(name string) string { return stemOf(name) + changingWord.ReplaceAllString(name, "0") }

// compareNames orders names with their numbers by value, so that night-9 comes before night-10.
func compareNames(a, b string) int {
	const width = 20
	pad := func(digits string) string { return strings.Repeat("0", max(width-len(digits), 0)) + digits }
	return strings.Compare(number.ReplaceAllStringFunc(a, pad), number.ReplaceAllStringFunc(b, pad))
}
