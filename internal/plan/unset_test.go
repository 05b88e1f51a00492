package plan_test

import (
	"slices"
	"strings"
	"testing"

	"loadgen/internal/plan"
	"loadgen/internal/testkit"
)

func TestAMisspeltVariableIsNoticed(t *testing.T) {
	t.Setenv("LOADGEN_VAR_EXPORTED", "1")
	const uses = "serve: vllm $LOADGEN_VAR_X\n"
	for yaml, want := range map[string]string{
		uses:                             "a command uses $LOADGEN_VAR_X, which nothing sets, so it will be empty; give --var x=VALUE",
		uses + "matrix: {var.y: [1, 2]}": "its spelling against $LOADGEN_VAR_Y",
		uses + "targets: [{name: a, var: {x: 1}}, {name: b, var: {z: 2}}]": "which target b does not set",
		"after_run: rm ${LOADGEN_VAR_X:?}/a":                               "$LOADGEN_VAR_X, which nothing sets",
		"before_level: echo ${LOADGEN_VAR_x}\nvar: {x: 1}":                 "$LOADGEN_VAR_x, which nothing sets",

		uses + "var: {x: 1}": "",
		uses + "targets: [{name: a, var: {x: 1}}, {name: b}]": "",
		"serve: vllm ${LOADGEN_VAR_X:-8}":                     "",
		"serve: vllm $LOADGEN_VAR_EXPORTED":                   "",
		"serve: LOADGEN_VAR_X=1; vllm $LOADGEN_VAR_X":         "",
	} {
		s, err := testkit.Input(t, yaml).Resolve()
		if err != nil {
			t.Fatal(err)
		}
		got := slices.Compact(plan.UnsetVariables(s))
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0], want)) {
			t.Errorf("%q: got %q, want %q", yaml, got, want)
		}
	}
}
