package analysis_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"loadgen/internal/testkit"
)

func TestReadingARunImportsNothingThatTalksToAServer(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "./internal/analysis/...", "./internal/rundir")
	list.Dir = testkit.Root()
	out, err := list.Output()
	testkit.Must(t, err)
	imported := strings.Fields(string(out))
	if !slices.Contains(imported, "loadgen/pkg/metrics") {
		t.Fatalf("go list printed %q", out)
	}
	for _, banned := range []string{"net/http", "os/exec", "loadgen/pkg/stream", "loadgen/pkg/workload"} {
		if slices.Contains(imported, banned) {
			t.Errorf("%s is imported", banned)
		}
	}
}
