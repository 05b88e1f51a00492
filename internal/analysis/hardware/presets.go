package hardware

import (
	"cmp"
	"strings"

	"loadgen/internal/rundir"
)

// A preset is a GPU's dense peaks in TFLOPS, 0 for a format that it lacks, and its memory bandwidth
// in GB/s. Data sheets often lead with twice these figures, which assume sparsity.
type preset struct{ bits16, fp8, fp4, bandwidth float64 }

var presets = map[string]preset{
	"a100-40gb": {312, 0, 0, 1555},
	"a100-pcie": {312, 0, 0, 1935},
	"a100":      {312, 0, 0, 2039},
	"l4":        {121, 242, 0, 300},
	"l40s":      {362, 733, 0, 864},
	"h100-pcie": {756, 1513, 0, 2000},
	"h100-nvl":  {835, 1671, 0, 3900},
	"h100":      {989, 1979, 0, 3350},
	"h20":       {148, 296, 0, 4000},
	"h200-nvl":  {835, 1671, 0, 4800},
	"h200":      {989, 1979, 0, 4800},
	"b200":      {2250, 4500, 9000, 8000},
	"b300":      {2250, 4500, 14000, 7750},
	// These are one GPU of the superchip.
	"gb200": {2500, 5000, 10000, 8000},
	"gb300": {2500, 5000, 15000, 8000},

	"rtx-pro-6000-workstation": {504, 1008, 2015, 1792},
	"rtx-pro-6000-server":      {468, 936, 1871, 1597},

	"mi300x": {1307, 2615, 0, 5300},
	"mi325x": {1307, 2615, 0, 6000},
	"mi350x": {2307, 4614, 9227, 8000},
	"mi355x": {2517, 5033, 10066, 8000},
}

// presetOf takes a name in any case, with spaces or dashes.
func presetOf(name string) (gpu preset, isKnown bool) {
	name = strings.Join(strings.Fields(strings.ToLower(name)), "-")
	gpu, isKnown = presets[strings.TrimSuffix(name, "-sxm")]
	return gpu, isKnown
}

// peakFor returns the TFLOPS in a model's format. A GPU that lacks the format works in 16 bits.
func (p preset) peakFor(m rundir.Model) float64 {
	switch {
	case m.FP4:
		return cmp.Or(p.fp4, p.bits16)
	case m.FP8:
		return cmp.Or(p.fp8, p.bits16)
	}
	return p.bits16
}
