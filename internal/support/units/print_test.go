package units

import (
	"math"
	"testing"
	"time"
)

func TestPrinting(t *testing.T) {
	for _, c := range []struct {
		name  string
		print func(float64) string
		want  map[float64]string
	}{
		{
			"Round", Round,
			map[float64]string{0: "0", 0.0123: "0.012", 0.5: "0.50", 9.996: "10.0", 12.34: "12.3", 99.96: "100", 12345.6: "12346", -1.5: "-1.50"},
		},
		{
			"Millis", Millis,
			map[float64]string{0: "0ms", 12.34: "12.3ms", 999.4: "999ms", 999.6: "1.00s", 15000: "15.0s", math.Inf(1): "never"},
		},
		{
			"Percent", Percent,
			map[float64]string{0: "0%", 0.0001: "<0.1%", 0.303: "30.3%", 0.95: "95%", 0.9995: "99.9%", 0.99999: "99.9%", 1: "100%"},
		},
		{"Change", Change, map[float64]string{0: "+0.0%", -0.25: "-25.0%", 1.5: "+150.0%", 100: "×101"}},
		{"Change", Change, map[float64]string{1e6: "unbounded", math.MaxFloat64: "unbounded"}},
		{"Size", Size, map[float64]string{0: "0 B", 999: "999 B", 253952: "254 kB", 6.78e9: "6.78 GB"}},
	} {
		for v, want := range c.want {
			if got := c.print(v); got != want {
				t.Errorf("%s(%v) = %q, want %q", c.name, v, got, want)
			}
		}
	}
	if got := Time(1500 * time.Microsecond); got != "1.50ms" {
		t.Errorf("Time(1500µs) = %q, want 1.50ms", got)
	}
	for n, want := range []string{"0 rows", "1 row", "2 rows"} {
		if got := Plural(n, "row"); got != want {
			t.Errorf("Plural(%d) = %q, want %q", n, got, want)
		}
	}
}
