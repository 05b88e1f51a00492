# Classes on the Responses and Messages routes, through a spike
url: 127.0.0.1:18731
serve: loadgen sim --listen 127.0.0.1:18731 --priority-scheduling
stages: [4@2s, 4-20@1s, 4@2s]
arrival: constant
output_tokens: 7
classes:
  - {name: chat, share: 75%, api: responses, input_tokens: 200, slo: {ttft: 2s}}
  - {name: batch, share: 25%, api: messages, input_tokens: 900, priority: 5, slo: {e2e: 10s}}
