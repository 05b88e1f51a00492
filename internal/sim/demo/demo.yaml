name: demo
sessions: 6
input_tokens: 6208 # 24 whole cache chunks and a short tail: 805 MB of KV
output_tokens: 16
wave: true
concurrency: 2,4,6
repeats: 4
kv_bytes_per_token: 131072
device: sim0
scrape_interval: 10ms
expect_cache: disk
targets:
  - name: local
    url: $LOCAL
    node_exporter: $LOCAL
  - name: array
    url: $ARRAY
    node_exporter: $ARRAY
  - name: recompute
    url: $RECOMPUTE
    populate: never
    expect_cache: miss
    device: ""
