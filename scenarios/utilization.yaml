# A sweep with estimates of the GPUs' arithmetic (MFU) and memory bandwidth (MBU) in use

url: localhost:8000
concurrency: 1-16
input_tokens: 8k
output_tokens: 256

model_config: builtin:qwen3-coder-480b.json # EDIT: your model's config.json
precision: fp8 # of the weights; the config's own if left out
gpu: h200 # EDIT, or give peak_tflops and peak_bandwidth
gpus: 8 # EDIT
