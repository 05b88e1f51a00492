# The R2 protocol at the size of a 135M model on a CPU. The test fills in the $NAMES.
sessions: 4
input_tokens: 2112
output_tokens: 8
temperature: 0
wave: true
concurrency: [2, 4]
repeats: 4
kv_bytes_per_token: 46080 # 30 layers, 3 KV heads of 64, 32-bit values
after_target: $STOP
targets:
  - name: disk
    before_target: $START_DISK
    # This drops the KV files alone from the page cache, and needs no root.
    before_level: 'for file in $KV/*.data; do sync "$file" && dd if="$file" iflag=nocache count=0 status=none; done'
    reset: lmcache=$LMCACHE
    metrics_url: $LMCACHE
    device: $DEVICE
    expect_cache: disk
  - name: ram
    before_target: $START_RAM
    reset: lmcache=$LMCACHE
    metrics_url: $LMCACHE
    expect_cache: external
  - name: recompute
    before_target: $START_PLAIN
    concurrency: 2
    populate: never
    expect_cache: miss
