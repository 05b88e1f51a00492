# The largest working set that a small cache holds, with prompts made of a file
url: 127.0.0.1:18731
serve: loadgen sim --listen 127.0.0.1:18731 --gpu-cache 250MB --prefill-rate 2000
search: sessions
sessions: 2-4
text: text.txt
input_tokens: 600
output_tokens: 2
requests: 4
settle: 0s
kv_bytes_per_token: 131072
slo: {ttft: 200ms}
