package main

import (
	"errors"

	"github.com/spf13/cobra"

	"loadgen/internal/analysis"
	"loadgen/internal/analysis/gate"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/units"
	"loadgen/pkg/metrics"
)

// scoring is the flags with which a saved run is judged anew.
type scoring struct {
	analysis.Options
	gates []gate.Gate
}

func addScoring(cmd *cobra.Command) *scoring {
	s, limits := new(scoring), ""
	cmd.Flags().Func("slo", "score under these `LIMITS`, not the run's own, such as ttft=500ms,tpot=50ms", func(text string) error {
		limits += "," + text
		slo, err := metrics.ParseSLO(limits)
		s.SLO = &slo
		return err
	})
	cmd.Flags().Func("attainment", "the `SHARE` of requests that must meet the SLO, in place of the run's own", func(text string) (err error) {
		if s.Attainment, err = units.Share(text); err == nil && s.Attainment == 0 {
			err = errors.New("it must be above 0%")
		}
		return err
	})
	cmd.Flags().Func("gate", "fail unless this `EXPR` holds, such as 'ttft.p95<=400ms' or 'ttft.p50<=-25%'; repeatable", func(text string) error {
		items := units.SplitList(text)
		if len(items) == 0 {
			return exit.Errorf(exit.BadInput, "it is empty")
		}
		for _, item := range items {
			g, err := gate.Parse(item)
			if s.gates = append(s.gates, g); err != nil {
				return err
			}
		}
		return nil
	})
	return s
}
