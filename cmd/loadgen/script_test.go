package main

import (
	"net/http/httptest"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"loadgen/internal/sim"
)

// TestScripts runs testdata/script, where $SIM is a simulator and
// "exits CODE ARGS" runs loadgen and checks its exit code.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			server := httptest.NewServer(sim.NewHandler(t.Context(), quick()))
			env.Defer(server.Close)
			env.Setenv("SIM", server.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(ts.Exec("sh", append([]string{"-c", `want=$1; shift; loadgen "$@"; test $? = "$want"`, "sh"}, args...)...))
			},
		},
	})
}
