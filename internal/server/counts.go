package server

import (
	"context"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/route"
	"loadgen/internal/rundir"
	"loadgen/pkg/stream"
	"loadgen/pkg/workload"
)

// This file is about servers whose counts of cached tokens depart from their route's reference.

// findCacheCounts sends a probe's text once more, where the two results can show such a habit.
func (p *prober) findCacheCounts(
	ctx context.Context, d *description, f form, text string, first stream.Usage,
) (habit rundir.CacheCounts) {
	isMessages := f.settings.Route == route.Messages
	mayPadZero := f.settings.Route == route.Responses && p.writesZeroForUnknown(ctx, d)
	if !isMessages && !mayPadZero {
		return habit
	}
	again := p.send(ctx, f, text).Usage
	gained := cachedOrZero(again) - cachedOrZero(first)
	if mayPadZero {
		habit.ZeroIsUnknown = cachedOrZero(again) == 0
	} else if gained > 0 && first.PromptTokens > 0 {
		habit.InsideInput = again.PromptTokens == first.PromptTokens+gained
		habit.AbsentIsZero = first.CachedTokens == nil
	}
	return habit
}

// writesZeroForUnknown reports whether a server is SGLang or Ollama. On the Responses
// route, they report 0 cached tokens when they do not count them.
func (p *prober) writesZeroForUnknown(ctx context.Context, d *description) bool {
	if d.Software == "sglang" {
		return true
	}
	if d.Version != "" {
		return false // Ollama has no /version
	}
	reply, err := p.web.Get(ctx, time.Second, p.endpoint.At("/api/version"))
	return err == nil && reply.OK() && gjson.Get(reply.Body, "version").Exists()
}

func cachedOrZero(usage stream.Usage) int {
	if usage.CachedTokens == nil {
		return 0
	}
	return *usage.CachedTokens
}

// corrected returns a usage as a server that follows the reference would have given it.
func corrected(usage stream.Usage, habit rundir.CacheCounts) stream.Usage {
	cached := cachedOrZero(usage)
	switch {
	case habit.InsideInput && usage.PromptTokens >= 2*cached && cached > 0:
		usage.PromptTokens -= cached
	case habit.AbsentIsZero && usage.CachedTokens == nil && usage.PromptTokens > 0:
		usage.CachedTokens = new(0)
	case habit.ZeroIsUnknown && cached == 0:
		usage.CachedTokens = nil
	}
	return usage
}

// Correcting returns senders that allow for the habits of the servers that they send to.
func Correcting(senders []workload.Sender, servers []rundir.Server) []workload.Sender {
	senders = slices.Clone(senders)
	for i, server := range servers[:min(len(servers), len(senders))] {
		if server.CacheCounts != (rundir.CacheCounts{}) {
			senders[i] = correctingSender{senders[i], server.CacheCounts}
		}
	}
	return senders
}

type correctingSender struct {
	workload.Sender
	habit rundir.CacheCounts
}

func (s correctingSender) Send(ctx context.Context, req stream.Request) stream.Result {
	result := s.Sender.Send(ctx, req)
	result.Usage = corrected(result.Usage, s.habit)
	return result
}
