# The highest request rate at which 95% of requests meet the SLO

url: localhost:8000
search: rate # or concurrency
rate: 1-256 # the range: it doubles from the low end, bisects, then confirms
duration: 30s # for each step; the confirming one is twice as long
input_tokens: 2k
output_tokens: 128
slo: {ttft: 500ms, tpot: 50ms}
attainment: 95%
gpus: 1 # EDIT, to have the answer per GPU
