# R2 on two instances, with each session pinned to the one that stored it
#
# Start both instances first, each with its own KV folder on the device.
# Repeat the run on other storage, and then: loadgen compare FIRST SECOND

url: [localhost:8000, localhost:8001] # EDIT; session i goes to URL i mod 2

sessions: 34
populate_concurrency: 2
input_tokens: 30272
output_tokens: 64
temperature: 0
wave: true
concurrency: [8, 16, 32] # over both instances
repeats: 5

expect_cache: disk
device: nvme0n1 # EDIT
kv_bytes_per_token: 253952 # EDIT for another model, or give model_config
reset: page-cache # add vllm and lmcache=URL if those tiers are on
