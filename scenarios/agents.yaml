# Coding agents without a trace: contexts that grow, pauses for tools, and tasks of very different lengths
#
# The shapes are those of the main agents in 710 of the 739 public traces of callanjfox/kv-cache-tester.
# To fit a context of 32k, the tokens are a quarter of theirs and the turns a sixth. Sub-agents are left out.
# To replay a trace of your own instead: loadgen run --trace PATH --concurrency 16,64 --duration 15m

url: localhost:8000
turns: lognormal(11,12) # the traces: a mean of 68, and a deviation of 72
input_tokens: 6k # the first prompt: a median of 24,500
turn_tokens: lognormal(340,1750) # what a tool or the user adds: 1,370 and 7,000
output_tokens: lognormal(110,180) # 440 and 730
think_time: lognormal(19s,30s) # a median of 10 s, and a mean of 19 s with pauses capped at a minute
concurrency: [16, 64] # agents at once
duration: 15m
slo: {ttft: 5s, tpot: 100ms}
