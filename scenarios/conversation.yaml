# Conversations that carry the server's real replies, with TTFT and cache hits per turn

url: localhost:8000
turns: 4
input_tokens: 2k # the first turn
turn_tokens: uniform(32,128) # what the user adds each time
output_tokens: 128
think_time: 1s
concurrency: [4, 16] # conversations at once
slo: {ttft: 1s, tpot: 50ms}
