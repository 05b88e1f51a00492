# A sweep with real prompts from a file
#
# Request bodies, batch files, ShareGPT, Alpaca, tables and plain text work.

url: localhost:8000
dataset: builtin:prompts.jsonl # EDIT: this is a sample of five prompts
concurrency: 1-8

# A few random words lead each prompt, so that reusing one does not hit the
# cache. verbatim: true sends the text as it is.
