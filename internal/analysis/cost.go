package analysis

import "loadgen/pkg/metrics"

// Cost sets a level's rates against the GPUs that gave them. Every figure needs --gpus, and the
// last two need --gpu-hour-cost. Each bears all of the GPUs, over all of a target's URLs.
type Cost struct {
	OutputTokensPerGPU *float64 `json:"output_tokens_per_s_per_gpu"`
	InputTokensPerGPU  *float64 `json:"input_tokens_per_s_per_gpu"`
	TotalTokensPerGPU  *float64 `json:"total_tokens_per_s_per_gpu"`
	GoodRequestsPerGPU *float64 `json:"goodput_per_s_per_gpu"`

	PerMillionTokens       *float64 `json:"cost_per_million_tokens"`
	PerMillionOutputTokens *float64 `json:"cost_per_million_output_tokens"`
}

// The figures of input and total tokens, of each GPU, and of cost.
var (
	InputRate = &Figure{
		Name: "input_tokens_per_s", Label: "input rate", Unit: TokensPerSecond, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, Echoes: Throughput,
		basis: onWindow | onRequestSize | onPromptCounts,
		value: func(s *Stats) *float64 { return s.InputTokensPerSecond },
	}
	TotalRate = &Figure{
		Name: "total_tokens_per_s", Label: "total token rate", Unit: TokensPerSecond, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, Echoes: Throughput,
		basis: InputRate.basis | Throughput.basis,
		value: func(s *Stats) *float64 { return s.TotalTokensPerSecond },
	}

	OutputRatePerGPU = perGPU(Throughput, func(s *Stats) *float64 { return s.OutputTokensPerGPU })
	InputRatePerGPU  = perGPU(InputRate, func(s *Stats) *float64 { return s.InputTokensPerGPU })
	TotalRatePerGPU  = perGPU(TotalRate, func(s *Stats) *float64 { return s.TotalTokensPerGPU })
	GoodputPerGPU    = perGPU(Goodput, func(s *Stats) *float64 { return s.GoodRequestsPerGPU })

	TokenCost = &Figure{
		Name: "cost_per_million_tokens", Label: "cost per 1M tokens", Unit: Money,
		In: Comparisons | Trends | Exports, basis: TotalRate.basis,
		value: func(s *Stats) *float64 { return s.PerMillionTokens },
	}
	OutputTokenCost = &Figure{
		Name: "cost_per_million_output_tokens", Label: "cost per 1M output tokens", Unit: Money,
		In: Comparisons | Trends | Exports, Echoes: TokenCost, basis: Throughput.basis,
		value: func(s *Stats) *float64 { return s.PerMillionOutputTokens },
	}
)

// perGPU returns the figure that is one GPU's part of a rate.
func perGPU(rate *Figure, value func(*Stats) *float64) *Figure {
	return &Figure{
		Name: rate.Name + "_per_gpu", Label: rate.Label + " per GPU", Unit: rate.Unit, HigherIsBetter: true,
		In: Comparisons | Trends | Exports, Echoes: rate, basis: rate.basis,
		value: value,
	}
}

// A costAnalyzer needs no records, since it only divides the pooled rates.
type costAnalyzer struct{ noNotes }

func (*costAnalyzer) add(*Group, *metrics.Record) {}

func (*costAnalyzer) contribute(g *Group, s *Stats) {
	each := func(rate *float64) *float64 {
		if rate == nil {
			return nil
		}
		return ratio(*rate, g.settings.GPUs)
	}
	s.Cost = Cost{
		OutputTokensPerGPU: each(s.OutputTokensPerSecond),
		InputTokensPerGPU:  each(s.InputTokensPerSecond),
		TotalTokensPerGPU:  each(s.TotalTokensPerSecond),
		GoodRequestsPerGPU: each(s.GoodputPerSecond),
	}
	if price := g.settings.GPUHourCost; price > 0 {
		// The price of an hour, over the millions of tokens that one GPU gets through in an hour.
		const millionsAnHour = 3600 / 1e6
		s.PerMillionTokens = ratio(price, valueOr(s.TotalTokensPerGPU, 0)*millionsAnHour)
		s.PerMillionOutputTokens = ratio(price, valueOr(s.OutputTokensPerGPU, 0)*millionsAnHour)
	}
}
