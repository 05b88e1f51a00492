package analysis

import "slices"

// A Law is something that holds for every sound level, whatever its load and its prompts.
type Law string

// laws lists the codes under each law. docs/metrics.md explains them.
var laws = map[Law][]Code{
	"sent_as_asked": {
		OfferedRate, UnevenMix, HungRequests, LowConcurrency, Queued, StartSkew, ShardLate, ClockSkew,
		PromptLength, ShortOutput, LongOutput, ForeignTraffic, SkewedSample, RepeatsDiffer, UnreadSessions,
		ColdAgents, RepeatedText, StarvedClass,
	},
	"flow_balances": {
		GrowingBacklog, UnbalancedFlow, RampDrain, ShortWarmup, ShortWindow, UnequalURLs, CoarseEnergy, PartialEnergy,
		NotRecovered,
	},
	"time_belongs_to_tokens": {HiddenTokens, MiscountedTokens, EstimatedTokens, BufferedStream, CachedReplies},
	"cache_claim_is_possible": {
		CacheCountsDisagree,
		ImpossibleHits, UnexpectedHits, LowHits, PartialHitCounts, CacheInTotalOnly,
		CacheMismatch, CacheUnconfirmed, ServedFromMemory, SmallWorkingSet, RoughKVSize,
		IdleCounter, ExcessReads, KVSizeDiffers, KVSizeUncertain, AlreadyCached, CoarseDevice,
	},
	"cached_kv_is_right": {CacheCorrupt, CacheUnverified, VerifiedByText, CacheDrift},
	"every_request_shows": {
		TooManyFailures, NoRequests, SomeFailures, UnmeasuredFailures, Resends, Incomplete, DamagedLog, PointFailed,
	},
	"blame_is_fair": {ClientBottleneck, ClientBusy, SharedStamps},
	"things_as_named": {
		StaleServer, ServerChanged, ModelDiffers, AmbiguousInput, MaybeSameServer, GPUCountDiffers, ControlDiffers,
	},
	"nothing_ignored": {IgnoredSetting, IgnoredInput, SkippedLevels, UnknownMetrics},
}

// lawOf returns "" for a code that only informs.
func lawOf(code Code) Law {
	for law, codes := range laws {
		if slices.Contains(codes, code) {
			return law
		}
	}
	return ""
}
