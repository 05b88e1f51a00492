package scenario

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"loadgen/internal/support/safe"
)

const (
	matrixKey Key = "matrix"
	varKey    Key = "var"
	// varPrefix begins the name of a variable in a matrix.
	varPrefix = "var."
)

// MaxPoints limits the combinations of a matrix, times the targets that it is crossed with.
const MaxPoints = 1000

// An axis is one key of a matrix, with its values.
type axis struct {
	// written is the key as the user wrote it, and name its one true spelling.
	written, name string
	key           key
	// values are as written, and texts are the same with file names made absolute.
	values, texts []string
	// from is the setting that gave the axis.
	from value
	// isReplaced is set once a later layer has given the key a single value.
	isReplaced bool
}

// lookUpParam returns the key that a name in a matrix sets, and the name's true spelling.
func lookUpParam(written string) (k key, name string, err error) {
	name = strings.ToLower(strings.TrimLeft(strings.TrimSpace(written), "-"))
	if variable, isVariable := strings.CutPrefix(name, varPrefix); isVariable {
		if !identifier.MatchString(variable) {
			return key{}, "", fmt.Errorf("%q cannot name an environment variable; after var., write letters, "+
				"digits and underscores, like var.max_seqs", safe.Clip(written, 60))
		}
		return mustLookUp(varKey), name, nil
	}
	name = strings.ReplaceAll(name, "-", "_")
	k, known := lookUp(Key(name))
	switch {
	case !known:
		return key{}, "", fmt.Errorf("%q is no setting; %s. A variable for commands is var.NAME",
			safe.Clip(written, 60), adviseOnKey(name))
	case k.runWide:
		return key{}, "", fmt.Errorf("%s holds for the whole run, so it cannot vary in it; make a run for each", name)
	case k.name == varKey:
		return key{}, "", errors.New("give each variable a key of its own, like var.seqs=16,64")
	}
	return k, name, nil
}

// parseAxis reads "KEY=V1,V2".
func parseAxis(text string) (a axis, err error) {
	written, list, found := strings.Cut(text, "=")
	if !found {
		return axis{}, errors.New("write a setting, = and its values, like temperature=0,1 or var.seqs=16,64")
	}
	a.written = strings.TrimSpace(written)
	a.key, a.name, err = lookUpParam(written)
	if err != nil {
		return axis{}, err
	}
	a.values, err = splitValues(list)
	if err != nil {
		return axis{}, fmt.Errorf("%s: %w", a.written, err)
	}
	a.texts = slices.Clone(a.values)
	return a, nil
}

// spelled writes the axis as parseAxis reads it, with each value changed by a function.
func (a axis) spelled(change func(text string) string) string {
	quoted := make([]string, len(a.texts))
	for i, text := range a.texts {
		quoted[i] = quoteValue(change(text))
	}
	return a.written + "=" + strings.Join(quoted, ",")
}

// items returns what one of the axis's values gives to its key.
func (a axis) items(text string) []string {
	switch {
	case a.key.name == varKey:
		return []string{a.variable() + "=" + text}
	case a.key.is(additive):
		return strings.Split(text, "\n")
	}
	return []string{text}
}

func (a axis) variable() string { return strings.TrimPrefix(a.name, varPrefix) }

// mapItems returns a value with each of its items changed by a function.
func (a axis) mapItems(text string, change func(item string) string) string {
	items := a.items(text)
	for i, item := range items {
		items[i] = change(item)
	}
	if a.key.name == varKey {
		_, text, _ = strings.Cut(items[0], "=")
		return text
	}
	return strings.Join(items, "\n")
}

// canonical is the same for all spellings of a value. A file goes by its name alone.
func (a axis) canonical(text string) string {
	if a.key.is(path) {
		return filepath.Base(text)
	}
	return a.mapItems(text, a.key.bind.canonical)
}

// check notes the values that are empty or repeated.
func (a axis) check(found *Mistakes) {
	seen := map[string]int{}
	for i, text := range a.texts {
		same := text
		// The canonical form of a file lacks its folder, and that of a URL its user, query and route.
		if !a.key.is(path) && a.key.name != "url" {
			same = a.canonical(text)
		}
		// The secrets of a saved run all look alike.
		isSavedSecret := a.from.fromRun && strings.Contains(text, safe.Hidden)
		switch earlier, isRepeated := seen[same]; {
		case strings.TrimSpace(text) == "" && a.key.name != varKey:
			found.AddUnparsed("%s: %s: value %d is empty, which only a variable's may be",
				a.from.origin, a.written, i+1)
		case isRepeated && !isSavedSecret:
			found.AddUnparsed("%s: %s: values %d and %d are the same; drop one, and use --repeats to measure again",
				a.from.origin, a.written, earlier+1, i+1)
			return
		}
		seen[same] = i
	}
}

// isReplacedBy reports whether a layer gives the axis's setting a single value, or gives a rival of it.
func (a axis) isReplacedBy(l layer) bool {
	if a.key.is(additive) {
		isKept := func(text string) bool {
			given := l[a.key.name].texts
			return len(addNamed(a.items(text), given)) > len(given)
		}
		return !slices.ContainsFunc(a.texts, isKept)
	}
	_, isGiven := l[a.key.name]
	return isGiven || slices.ContainsFunc(rivals, func(set []Key) bool {
		return slices.Contains(set, a.key.name) && slices.ContainsFunc(set, l.has)
	})
}

// A matrix is the axes whose every combination is measured.
type matrix []axis

func (m matrix) index(name string) int {
	return slices.IndexFunc(m, func(a axis) bool { return a.name == name })
}

// hasFlagFor reports whether a --matrix flag sets a key, or a rival of it.
func (m matrix) hasFlagFor(name Key) bool {
	return slices.ContainsFunc(m, func(a axis) bool {
		areRivals := slices.ContainsFunc(rivals, func(set []Key) bool {
			return slices.Contains(set, name) && slices.Contains(set, a.key.name)
		})
		return a.from.origin == matrixKey.Flag() && (a.key.name == name || areRivals)
	})
}

// matrixOf returns the axes that one layer gives.
func matrixOf(l layer, found *Mistakes) (m matrix) {
	from := l[matrixKey]
	if !l.has(matrixKey) {
		return nil
	}
	for _, text := range from.texts {
		a, err := parseAxis(text)
		if err != nil {
			found.AddUnparsed("%s: %v", from.origin, err)
			continue
		}
		if m.index(a.name) >= 0 {
			found.AddUnparsed("%s: %s is given twice; list all of its values together", from.origin, a.name)
			continue
		}
		a.from = from
		if a.key.is(path) && !from.fromRun {
			for i, file := range a.values {
				a.texts[i] = a.key.anchored(file, from.dir)
			}
		}
		a.check(found)
		m = append(m, a)
	}
	return m
}

// under returns the matrix with a layer put over it. An axis that is given again keeps
// its place, so that a resumed run has its points in the same order.
func (m matrix) under(above layer, found *Mistakes) matrix {
	own := matrixOf(above, found)
	if _, isGiven := above[matrixKey]; isGiven && !above.has(matrixKey) {
		return nil
	}
	for i, a := range m {
		m[i].isReplaced = a.isReplaced || a.isReplacedBy(above)
	}
	for _, a := range own {
		if i := m.index(a.name); i >= 0 {
			m[i] = a
		} else {
			m = append(m, a)
		}
	}
	return m
}

// value returns the matrix as the value of its key.
func (m matrix) value() (v value) {
	for _, a := range m {
		v.texts = append(v.texts, a.spelled(func(text string) string { return text }))
		v.origin = a.from.origin
	}
	return v
}

// size returns the number of combinations, which may be too large for an int.
func (m matrix) size() float64 {
	size := 1.0
	for _, a := range m {
		size *= float64(len(a.values))
	}
	return size
}

// points returns every combination, with the last axis changing fastest. No matrix has one, which is empty.
func (m matrix) points() []Point {
	points := []Point{{}}
	for _, a := range m {
		params := a.params()
		var longer []Point
		for _, p := range points {
			for _, param := range params {
				longer = append(longer, Point{Index: len(longer), Params: append(slices.Clip(p.Params), param)})
			}
		}
		points = longer
	}
	return points
}

// matrixBinding has nothing to set, since resolve reads the matrix layer by layer.
var matrixBinding = binding{set: func(string) error { return nil }, canonical: strings.TrimSpace}

// mapAxis returns a text of the matrix key with each item of each value changed by a function.
func mapAxis(text string, change func(k key, item string) string) string {
	a, err := parseAxis(text)
	if err != nil {
		return text
	}
	return a.spelled(func(value string) string {
		return a.mapItems(value, func(item string) string { return change(a.key, item) })
	})
}

// canonicalAxis is the same for all spellings of a text of the matrix key.
func canonicalAxis(text string) string {
	a, err := parseAxis(text)
	if err != nil {
		return text
	}
	a.written = a.name
	return a.spelled(a.canonical)
}
