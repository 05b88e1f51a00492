name: demo
sessions: 6
input_tokens: 5184 # 20 whole cache chunks and a short tail: 671 MB of KV
output_tokens: 16
wave: true
concurrency: 2,4,6
repeats: 4
control: false # a simulated server does not drift, and the time is better spent on repeats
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
