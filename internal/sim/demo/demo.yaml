name: demo
sessions: 34
input_tokens: 30272
output_tokens: 64
temperature: 0
wave: true
concurrency: 8,16,32
repeats: 3
kv_bytes_per_token: 253952
device: sim0
scrape_interval: 10ms
expect_cache: disk
targets:
  - name: local
    url: $LOCAL
    node_exporter: $LOCAL
    reset: lmcache=$LOCAL
  - name: array
    url: $ARRAY
    node_exporter: $ARRAY
    reset: lmcache=$ARRAY
  - name: recompute
    url: $RECOMPUTE
    concurrency: 16
    repeats: 2
    populate: never
    expect_cache: miss
    device: ""
