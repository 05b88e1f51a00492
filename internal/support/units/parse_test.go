package units

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"testing"
)

// check compares what parse gives, or its error, as text.
func check[T any](t *testing.T, parse func(string) (T, error), want map[string]string) {
	t.Helper()
	for text, want := range want {
		v, err := parse(text)
		got := fmt.Sprint(v)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func refusals(words string, texts ...string) map[string]string {
	all := map[string]string{}
	for _, text := range texts {
		all[text] = strconv.Quote(text) + " " + words
	}
	return all
}

func TestNumber(t *testing.T) {
	check(t, Number, map[string]string{"0": "0", "\t2.5\n": "2.5", ".5": "0.5", "5.": "5", "-3": "-3", "+1e3": "1000"})
	check(t, Number, refusals("is not a number", "", "NaN", "inf", "1e999", "0x10", "1,5", "1_0"))
}

func TestCount(t *testing.T) {
	check(t, Count, map[string]string{
		"0": "0", "64": "64", "32k": "32768", "30K": "30720", "1.5k": "1536", "1m": "1048576",
		"10_000": "10000", "1e3": "1000", "1024m": "1073741824",
	})
	check(t, Count, refusals("is not a count; write one like 64 or 32k", "", "k", "-1", "1.5", "1,000", "1g"))
	check(t, Count, refusals("is above the limit of 1073741824", "1025m", "99999999999999999999"))
}

func TestDuration(t *testing.T) {
	check(t, Duration, map[string]string{"0": "0s", "500ms": "500ms", "1.5 s": "1.5s", "1h30m": "1h30m0s"})
	check(t, Duration, refusals("is not a time; write one with a unit, like 500ms, 30s or 10m", "", "30", "-1s", "2d"))
	check(t, Duration, refusals("is above the limit of a year", "9000h"))
}

func TestShare(t *testing.T) {
	check(t, Share, map[string]string{"5%": "0.05", "0.05": "0.05", "0": "0", "100 %": "1", "99.9%": "0.999"})
	check(t, Share, refusals("is not a share from 0% to 100%; write one like 5% or 0.05", "", "%", "95", "101%", "-1%"))
}

func TestShareEqualsTheRatioOfCounts(t *testing.T) {
	for n := range 1001 {
		text := fmt.Sprintf("%d.%d%%", n/10, n%10)
		if got, _ := Share(text); got != float64(n)/1000 {
			t.Errorf("Share(%q) = %v, want %v", text, got, float64(n)/1000)
		}
	}
}

func TestBytes(t *testing.T) {
	check(t, Bytes, map[string]string{"253952": "253952", "512MiB": "536870912", "6.78GB": "6780000000", "3.35TB/s": "3350000000000", "2 gb": "2000000000"})
	check(t, Bytes, refusals("is not a size; write one like 4096, 512MiB or 6.78GB", "", "-1", "1,5GB", "9EB", "big"))
}

func TestSplitList(t *testing.T) {
	for text, want := range map[string][]string{
		"": nil, " , ": nil, "1, 2,,3,": {"1", "2", "3"},
		"uniform(1,2),3": {"uniform(1,2)", "3"},
		"a{x=1,y=2}<1,b": {"a{x=1,y=2}<1", "b"},
		"open(1,2":       {"open(1,2"},
	} {
		if got := SplitList(text); !slices.Equal(got, want) {
			t.Errorf("SplitList(%q) = %q, want %q", text, got, want)
		}
	}
}

func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"", "32k", "1e308k", "-0", "99.9%", "1e308%", "1h30m", "7.14GiB", "3TB/s", "a(1,2),b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if v, err := Number(text); err == nil && (math.IsNaN(v) || math.IsInf(v, 0)) {
			t.Errorf("Number(%q) = %v, want a finite number", text, v)
		}
		if v, err := Count(text); err == nil && (v < 0 || v > MaxCount) {
			t.Errorf("Count(%q) = %v, want 0 to %d", text, v, MaxCount)
		}
		if v, err := Duration(text); err == nil && v < 0 {
			t.Errorf("Duration(%q) = %v, want at least 0", text, v)
		}
		if v, err := Share(text); err == nil && (math.IsNaN(v) || v < 0 || v > 1) {
			t.Errorf("Share(%q) = %v, want 0 to 1", text, v)
		}
		if v, err := Bytes(text); err == nil && v < 0 {
			t.Errorf("Bytes(%q) = %v, want at least 0", text, v)
		}
		if items := SplitList(text); slices.Contains(items, "") {
			t.Errorf("SplitList(%q) = %q, want no empty item", text, items)
		}
	})
}
