# Two disks, with the control, verified hits and a saved session set
url: 127.0.0.1:18731
serve: >-
  loadgen sim --listen 127.0.0.1:18731 --gpu-cache 0 --disk-cache 10GB --disk-bandwidth $LOADGEN_VAR_BANDWIDTH
targets:
  - {name: slow, var: {bandwidth: 1GB/s}, session_set: sessions.json}
  - {name: fast, var: {bandwidth: 4GB/s}}
text: prose
sessions: 2
input_tokens: 600
output_tokens: 7
wave: true
concurrency: 2
repeats: 3
settle: 200ms
kv_bytes_per_token: 131072
device: sim0
node_exporter: 127.0.0.1:18731
expect_cache: disk
verify_cache: true
control: true
gate:
  - ttft.p50{target=fast}<=+50%
