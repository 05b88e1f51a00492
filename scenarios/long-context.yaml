# A concurrency sweep at three long prompt lengths, with every prompt new

url: localhost:8000
input_tokens: [8k, 30k, 120k] # the longest, with its output, must fit the context
output_tokens: 64
concurrency: 1-16 # doubles: 1, 2, 4, 8, 16
slo: {ttft: 15s, tpot: 50ms}

# Each level has 8 requests per slot, after one per slot of warm-up.
# Set requests or duration to change that.
