name: nightly
url: 127.0.0.1:8000
wait: 2m
concurrency: [3, 7, 16]
requests: 48
input_tokens: uniform(200,900)
output_tokens: 32
scrape_interval: 20ms
shard_timeout: 5s
