# Chat beside long documents: two classes of traffic at once, each judged by its own SLO

url: localhost:8000
concurrency: 1-16
duration: 60s

classes:
  - name: chat
    share: 80% # of each level's requests; or give a class its own rate or concurrency
    input_tokens: lognormal(500,200)
    output_tokens: uniform(64,256)
    slo: {ttft: 500ms, tpot: 50ms}

  - name: documents
    share: 20%
    input_tokens: uniform(8k,16k)
    output_tokens: 128
    slo: {ttft: 5s}
    # priority: 10 # after chat, on a vLLM with --scheduling-policy priority
