name: fixture
label: {commit: 3f2a1c}
sessions: 4
input_tokens: 600
output_tokens: 7
temperature: 0
wave: true
concurrency: [2, 4]
repeats: 2
slo: {ttft: 1m, tbt.p95: 10s}
gate:
  - attainment>=95%
expect_cache: disk
device: sim0
kv_bytes_per_token: 1000
params: 8B
attention_size: 131072
gpu: h100
before_level: "true"
extra_body: {top_k: 1}
