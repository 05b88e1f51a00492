# R2 on a shared pool, where each instance reads what the other one stored
#
# Start both instances first, on one KV folder that both can read, and with the
# same PYTHONHASHSEED so that they name chunks alike.

url: [localhost:8000, localhost:8001] # EDIT
read_shift: 1 # session i is stored through URL i mod 2, and read through the other

sessions: 34
populate_concurrency: 2
input_tokens: 30272
output_tokens: 64
temperature: 0
wave: true
concurrency: [8, 16, 32] # over both instances
repeats: 5

expect_cache: disk
device: nvme1n1 # EDIT
kv_bytes_per_token: 253952 # EDIT for another model, or give model_config
reset: page-cache # add vllm and lmcache=URL if those tiers are on
