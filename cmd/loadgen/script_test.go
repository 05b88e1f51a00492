package main

import (
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"loadgen/internal/sim"
)

// terse keeps a script that passes from logging all of its output under -v.
type terse struct{ *testing.T }

func (terse) Verbose() bool { return false }

func (t terse) Run(name string, f func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { f(terse{t}) })
}

// TestScripts runs testdata/script, where $SIM is a simulator and
// "exits CODE ARGS" runs loadgen and checks its exit code.
func TestScripts(t *testing.T) {
	testscript.RunT(terse{t}, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(sim.NewHandler(t.Context(), quick()))
			env.Defer(server.Close)
			env.Setenv("SIM", server.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// The exit code may be a shell's pattern, such as [35].
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				const script = `want=$1; shift; loadgen "$@"; case $? in $want) ;; *) exit 1 ;; esac`
				ts.Check(ts.Exec("sh", append([]string{"-c", script, "sh"}, args...)...))
			},
		},
	})
}
