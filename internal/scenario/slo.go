package scenario

import (
	"fmt"
	"regexp"
	"strings"

	"loadgen/pkg/metrics"
)

// overRequests matches a limit on a statistic of all requests, such as ttft.p99=1s.
var overRequests = regexp.MustCompile(`(?:^|,)(ttft|tpot|e2e)[._](p[0-9.]+|mean|max)<?=([^,]+)`)

// ParseSLO reads the value of --slo. For a limit on a statistic, its error names the flags that set one.
func ParseSLO(text string) (metrics.SLO, error) {
	slo, err := metrics.ParseSLO(text)
	match := overRequests.FindStringSubmatch(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if match == nil {
		return slo, err
	}
	latency, statistic, limit := match[1], match[2], match[3]
	remedy := fmt.Sprintf("--slo %s=%s", latency, limit)
	if percent, isPercentile := strings.CutPrefix(statistic, "p"); isPercentile {
		remedy += fmt.Sprintf(" --attainment %s%%", percent)
	}
	return slo, fmt.Errorf("an SLO limits each request, so it has no %s.%s; use %s, or fail the run with "+
		"--gate '%[1]s.%[2]s<=%[4]s'", latency, statistic, remedy, limit)
}
