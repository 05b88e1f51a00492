# A spike in steady traffic, and the time that the server takes to recover from it

url: localhost:8000
stages: [2@30s, 20@10s, 2@90s] # requests per second, and for how long; 2-20@1m is a ramp
input_tokens: lognormal(2k,1k)
output_tokens: uniform(64,256)
slo: {ttft: 1s, tpot: 50ms}

max_error_rate: 50% # a server may shed the spike; gate error_rate{stage=3} to hold it to the calm after
