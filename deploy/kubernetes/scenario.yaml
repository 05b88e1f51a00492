name: nightly
url: vllm:8000 # the server's Service
wait: 10m # for the server, and for pods that are slow to be scheduled
concurrency: [48, 96, 192] # over all shards
input_tokens: 4k
output_tokens: 128
repeats: 5 # so that `loadgen compare` can tell two nights apart
slo: {ttft: 5s, tpot: 50ms}
gate: error_rate<=1%
