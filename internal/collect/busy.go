package collect

import (
	"context"

	"loadgen/internal/rundir"
)

// Busy returns about how many requests the servers are running or keep waiting, if their gauges say.
func (c *Collectors) Busy(ctx context.Context) (requests float64, known bool) {
	for _, one := range c.all {
		if p, isPages := one.(*pages); isPages {
			now, err := p.sample(ctx)
			return now[rundir.Running] + now[rundir.Waiting], err == nil && hasAny(now, rundir.Running)
		}
	}
	return 0, false
}
