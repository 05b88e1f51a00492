# A short sweep to run every night, with fixed gates and a history to gate against
#
#   loadgen run nightly.yaml --out history/$(date +%F) --label commit=$SERVER_COMMIT
#   loadgen trend history
#   loadgen compare history/ONE_NIGHT history/ANOTHER
#
# Changing the workload starts a new history, since unlike runs are left out.

name: nightly
url: localhost:8000
wait: 15m # for a server that is still starting

concurrency: [1, 4, 16]
input_tokens: 4k
output_tokens: 128
requests: 128
repeats: 5 # so that `loadgen compare` can tell two nights apart
slo: {ttft: 5s, tpot: 50ms}

gate:
  - attainment>=95%
  - error_rate<=1%
