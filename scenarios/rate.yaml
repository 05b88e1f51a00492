# An open-loop sweep: requests arrive at a set rate, whatever the server does

url: localhost:8000
rate: 1-32 # requests per second, doubling
arrival: poisson # or constant, or gamma with burstiness
duration: 30s
input_tokens: lognormal(2k,1k)
output_tokens: uniform(64,256)
slo: {ttft: 1s, tpot: 50ms}

max_concurrency: 512 # waiting under this limit is lag, and counts against the SLO
stop_saturated: true # leave out higher rates once the backlog keeps growing
