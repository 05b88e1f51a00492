package scenario

import (
	"errors"
	"testing"
)

func TestAMistakeThatSeveralShareIsSaidOnce(t *testing.T) {
	inTempDir(t)
	const (
		problem = "--expect-cache disk needs --device"
		disk    = "expect_cache: disk"
		classes = "classes: [{name: x}, {name: y}]"
	)
	for file, want := range map[string]string{
		disk + "\ntargets: [{name: a}, {name: b}]":                       problem,
		disk + "\n" + classes:                                            problem,
		disk + "\ntargets: [{name: a}, {name: b}]\n" + classes:           problem,
		disk + "\ntargets: [{name: a}, {name: b, device: d}]":            "target a: " + problem,
		disk + "\ntargets: [{name: a}, {name: b, device: d}, {name: c}]": "targets a, c: " + problem,

		"targets: [{name: a}, {name: b}]\nclasses: [{name: x, " + disk + "}, {name: y}]": "class x: " + problem,
		disk + "\nclasses: [{name: x}, {name: y}, {name: z, expect_cache: hit}]":         "classes x, y: " + problem,

		"targets: [{name: a, " + disk + "}, {name: b, classes: [{name: x, " + disk + "}, {name: y}]}]": "2 mistakes:" +
			"\n  target a: " + problem + "\n  target b: class x: " + problem,
	} {
		_, err := read(t, file).Resolve()
		wantMistake(t, file, err, want)
	}
}

func TestAFlagThatClashesWithTheScenarioPointsToItsLine(t *testing.T) {
	inTempDir(t)
	exclude := func(s *Scenario, found *Mistakes) { s.Rules(s.Targets[0], found).Exclude("prompt", "sessions") }
	_, err := read(t, "sessions: 4", "--prompt", "hello").Resolve(exclude)
	wantMistake(t, "--prompt", err, "--prompt and --sessions cannot be combined; drop one (see s.yaml:1: sessions)")
}

func TestEachClassSaysAnErrorOnce(t *testing.T) {
	inTempDir(t)
	target := mustResolve(t, "classes: [{name: x}, {name: y}, {name: z}]").Targets[0]
	missing := errors.New("no such file")
	for spared, want := range map[string]string{"": "no such file", "y": "classes x, z: no such file"} {
		err := target.EachClass(func(class *Target) error {
			if class.Class.Name == spared {
				return nil
			}
			return missing
		})
		if !errors.Is(err, missing) || err.Error() != want {
			t.Errorf("all but %q: got %v, want %s", spared, err, want)
		}
	}
}
