package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"loadgen/internal/support/textfile"
	"loadgen/scenarios"
)

// DefaultTarget names the target of a scenario that lists none.
const DefaultTarget = "default"

const maxFileBytes = 4 << 20

// Input is a run's sources of settings, read but not yet stacked.
type Input struct {
	file  document
	flags layer
	found Mistakes
}

// Read reads a scenario file or built-in name, which may be "", and the flags.
// Mistakes are kept for Resolve to report together.
func Read(source string, flags *Flags) *Input {
	in := newInput(flags)
	if source == "" {
		return in
	}
	data, err := readSource(source)
	if err != nil {
		in.found.AddUnparsed("%v", err)
		return in
	}
	return Parse(source, data, flags)
}

func newInput(flags *Flags) *Input {
	in := &Input{flags: maps.Clone(flags.values), file: newDocument()}
	anchorPaths(in.flags, "")
	return in
}

// Parse is Read for a scenario that is already in memory.
func Parse(source string, data []byte, flags *Flags) *Input {
	in := newInput(flags)
	in.file = parser{file: source, found: &in.found}.parse(data)
	if !in.file.top.has("name") {
		name := strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))
		in.file.top["name"] = value{texts: []string{name}}
	}
	anchorPaths(in.file.top, filepath.Dir(source))
	for _, own := range in.file.targets {
		anchorPaths(own, filepath.Dir(source))
	}
	for _, classes := range in.file.classes {
		for _, class := range classes {
			anchorPaths(class.own, filepath.Dir(source))
		}
	}
	return in
}

// ResumeDir returns the run directory to resume, or "".
func (in *Input) ResumeDir() string { return in.file.top.under(in.flags).text("resume") }

// Resolve returns the checked scenario, or all of its mistakes as one error.
func (in *Input) Resolve(checks ...Check) (*Scenario, error) {
	s := resolve(in.flags, &in.found, in.file)
	s.check(&in.found, checks)
	return s, in.found.err()
}

func readSource(source string) ([]byte, error) {
	data, err := textfile.Read(source, maxFileBytes)
	if info, statErr := os.Stat(source); statErr == nil && !info.IsDir() {
		return data, err
	}
	if data, err := BuiltIn(source); err == nil {
		return data, nil
	}
	if listItem.MatchString(source) {
		return nil, fmt.Errorf("stray argument %q; join a list with commas and no spaces, as in --concurrency 1,2,4 "+
			"or --slo ttft=1s,tpot=50ms, and give a switch its value with =", source)
	}
	if _, err := boolean(source); err == nil {
		return nil, fmt.Errorf("stray argument %q; give a switch its value with =, as in --ignore-eos=%[1]s", source)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = unknownSource(source)
	}
	return nil, err
}

// listItem matches what a space leaves behind of a list of counts or limits, such as 4k or tpot=50ms.
var listItem = regexp.MustCompile(`^(?:[\w.]+=)?[\d.]+[a-zA-Z]{0,2}(?:,|$)`)

func unknownSource(source string) error {
	const neither = "%q is neither a scenario file nor a built-in scenario"
	beside, _ := filepath.Glob(filepath.Join(filepath.Dir(source), "*.y*ml")) // without them, there is less to suggest
	candidates := slices.Concat(beside, BuiltIns())
	if meant := cmp.Or(nearest(source, candidates), onlyCompletion(source, candidates)); meant != "" {
		return fmt.Errorf(neither+"; the nearest is %s", source, meant)
	}
	return fmt.Errorf(neither+" (%s)", source, strings.Join(BuiltIns(), ", "))
}

// BuiltIn returns the text of a built-in scenario, named bare or by its path in
// the source tree.
func BuiltIn(name string) ([]byte, error) {
	return scenarios.Files.ReadFile(strings.TrimSuffix(strings.TrimPrefix(name, "scenarios/"), ".yaml") + ".yaml")
}

// BuiltIns lists the built-in scenarios.
func BuiltIns() []string {
	files, _ := fs.Glob(scenarios.Files, "*.yaml") // the pattern is valid
	for i, file := range files {
		files[i] = strings.TrimSuffix(file, ".yaml")
	}
	return files
}

// anchorPaths makes file names absolute, so that a run can be resumed from
// anywhere. A file beside the scenario wins over one in the working directory.
func anchorPaths(l layer, dir string) {
	for name, v := range l {
		switch {
		case name == matrixKey:
			v.dir = dir
		case mustLookUp(name).is(path) && l.has(name):
			v.texts = []string{mustLookUp(name).anchored(v.texts[0], dir)}
			v.dropped = slices.Clone(v.dropped)
			for i, file := range v.dropped {
				v.dropped[i] = mustLookUp(name).anchored(file, dir)
			}
		}
		l[name] = v
	}
}

func (k key) anchored(written, dir string) string {
	file := strings.TrimSpace(written)
	if file == "" || strings.HasPrefix(written, textfile.BuiltInPrefix) || k.namesNoFile(file) {
		return written
	}
	if _, err := os.Stat(filepath.Join(dir, file)); err == nil && !filepath.IsAbs(file) {
		file = filepath.Join(dir, file)
	}
	absolute, err := filepath.Abs(file)
	if err != nil {
		return written
	}
	return absolute
}
