package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
)

// scoring is the flags with which a saved run is judged anew.
type scoring struct {
	analysis.Options
	gates []gate.Gate
	// limits holds the values of --slo, which add up.
	limits []string
}

func addScoring(cmd *cobra.Command) *scoring {
	s := new(scoring)
	flags := cmd.Flags()
	flags.Func("slo", "score under these `LIMITS`, not the run's own, such as ttft=500ms,tpot=50ms", s.addLimits)
	flags.Func("attainment", "the `SHARE` of requests that must meet the SLO, in place of the run's own", s.setAttainment)
	flags.Func("gpus", "the `N` GPUs behind each target, in place of the run's own", s.setGPUs)
	flags.Func("gpu-hour-cost", "the `PRICE` of one GPU for an hour, in place of the run's own", s.setPrice)
	flags.Func("gate", "fail unless this `EXPR` holds, such as 'ttft.p95<=400ms' or 'ttft.p50<=-25%'; repeatable",
		s.addGates)
	return s
}

func (s *scoring) addLimits(text string) error {
	s.limits = append(s.limits, text)
	slo, err := scenario.ParseSLO(strings.Join(s.limits, ","))
	s.SLO = &slo
	return err
}

func (s *scoring) setAttainment(text string) (err error) {
	s.Attainment, err = units.Share(text)
	if err == nil && s.Attainment == 0 {
		return errors.New("it must be above 0%")
	}
	return err
}

func (s *scoring) setGPUs(text string) (err error) {
	s.GPUs, err = units.Count(text)
	if err == nil && s.GPUs == 0 {
		return errors.New("it must be at least 1")
	}
	return err
}

func (s *scoring) setPrice(text string) (err error) {
	s.GPUHourCost, err = units.Price(text)
	return err
}

// checkPrice refuses a price that no target of the run can use.
func (s *scoring) checkPrice(run *analysis.Run) error {
	hasGPUs := func(t *analysis.Target) bool { return t.Settings.GPUs > 0 }
	if s.GPUHourCost == 0 || slices.ContainsFunc(run.Targets, hasGPUs) {
		return nil
	}
	return exit.Errorf(exit.BadInput, "--gpu-hour-cost: %s does not say how many GPUs it had; add --gpus", run.Dir)
}

func (s *scoring) addGates(text string) error {
	items := units.SplitList(text)
	if len(items) == 0 {
		return exit.Errorf(exit.BadInput, "it is empty")
	}
	gates, err := gate.ParseAll(items)
	s.gates = append(s.gates, gates...)
	return err
}
