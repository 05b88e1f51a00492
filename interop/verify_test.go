package interop

import (
	"slices"
	"strings"
	"testing"

	"loadgen/internal/analysis"
	"loadgen/internal/testkit"
)

// damageChunks is a before_level hook. The sessions were stored in order, with four chunks each. It leaves
// the first level alone, gives session 1 a chunk of session 0 in the second, and zeroes a chunk of session 2
// in the third. A chunk's KV is at the end of its file, after any header.
const damageChunks = `set -e
cd "$LOADGEN_VAR_FOLDER/loadgen-$LOADGEN_RUN"
kv=$((256 * 46080))
chunk() { find . -type f -size +1M -printf '%T@ %p\n' | sort -n | sed -n "$1s/^[^ ]* //p"; }
overwrite() {
  touch -r "$1" stamp
  head -c $kv | dd of="$1" bs=1M seek=$(($(stat -c %s "$1") - kv)) oflag=seek_bytes conv=notrunc,fsync status=none
  touch -r stamp "$1"
}
test -n "$(chunk 16)" && test -z "$(chunk 17)" || { ls -lR; exit 1; }
case $LOADGEN_LEVEL in
1)
  tail -c $kv "$(chunk 6)" >../intact
  tail -c $kv "$(chunk 2)" | overwrite "$(chunk 6)"
  ;;
2)
  overwrite "$(chunk 6)" <../intact
  rm ../intact
  overwrite "$(chunk 10)" </dev/zero
  ;;
esac
`

func TestVerifyCacheFindsOneWrongChunk(t *testing.T) {
	l := newLab(t, "lmcache")
	text := testkit.Read(t, onCPU(t, "r2-cold-recovery", map[string]string{
		"rounds":       "1",
		"repeats":      "1",
		"concurrency":  "[4, 4, 4]",
		"input_tokens": "1100",
	}))
	beforeArray, _, _ := strings.Cut(text, "  - name: array")
	_, afterTargets, _ := strings.Cut(text, "\nurl:")
	localOnly := testkit.Write(t, "local.yaml", beforeArray+"\nurl:"+afterTargets)
	hook := "sh " + testkit.Write(t, "damage.sh", damageChunks)
	levels := l.loadgenRun(t, localOnly, "--gate", "", "--before-level", hook).Exits(4).Levels()

	for i, wrong := range [][]int{{}, {1}, {2}} {
		level := levels[i]
		if in := level.Integrity; in.Checked != 4 || in.Mismatched != len(wrong) || !slices.Equal(in.Sessions, wrong) {
			t.Errorf("level %d: %+v, want 4 checked and sessions %v wrong", i, in, wrong)
		}
		if slices.Contains(testkit.Codes(level.Invalid), analysis.CacheCorrupt) != (len(wrong) > 0) {
			t.Errorf("level %d has the reasons %v", i, level.Invalid)
		}
	}
}
