# A matrix over a server that loadgen starts, with costs and a ranking
url: 127.0.0.1:18731
serve: loadgen sim --listen 127.0.0.1:18731 --max-batch $LOADGEN_VAR_BATCH
matrix:
  var.batch: [1, 4]
text: prose
input_tokens: 300
output_tokens: 7
concurrency: 3
requests: 9
repeats: 2
slo: {ttft: 5s, tpot: 500ms}
gpus: 2
gpu_hour_cost: 2.5
