# A replay of recorded traffic, with its times, lengths and shared prefixes
#
# Mooncake, Azure, BurstGPT, Bailian and vidur traces work, gzipped or not. --dry-run describes one.

url: localhost:8000
trace: builtin:trace.jsonl # EDIT: this is a made-up sample of 40 requests
speed: 1 # 2 halves every gap
trace_window: 0s-10m # replays only that part
# trace_unit: s # or ms, us, ns, if the unit that a run states is wrong
overlong: skip # or clip, or refuse: rows that exceed the model's context
slo: {ttft: 2s, tpot: 50ms}
