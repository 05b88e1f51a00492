# Agents that come back to their contexts, behind a router
url: 127.0.0.1:18731
serve: loadgen sim --listen 127.0.0.1:18731 --workers 2
trace: agents.jsonl
trace_unit: ms
max_think: 100ms
session_header: X-Session-ID
