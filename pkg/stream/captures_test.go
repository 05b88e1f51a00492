package stream

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// captures holds what each file under testdata must give. A file is a response
// as `curl -siN` saves it: the head, then the body, with or without chunked framing.
var captures = map[string]outcome{
	"llama/chat_one_token.http": {
		Status: OK, HTTP: 200, Chunks: 1, Finish: "length", Prompt: 24, Output: 1, Cached: "23", Text: "o",
	},
	"llama/chat_stream.http": {Status: OK, HTTP: 200, Chunks: 4, Finish: "length", Text: "ovwk"},
	"llama/chat_stream_usage.http": {
		Status: OK, HTTP: 200, Chunks: 4, Finish: "length", Prompt: 24, Output: 4, Cached: "23",
		Text: "ovwk",
	},
	"llama/completions_stream_usage.http": {
		Status: OK, HTTP: 200, Chunks: 4, Finish: "length", Prompt: 5, Output: 4, Cached: "4", Text: " cil",
	},
	"llama/multibyte_utf8.http": {
		Status: OK, HTTP: 200, Chunks: 2, Finish: "length", Prompt: 2, Output: 6, Cached: "1", Text: "中中",
	},
	"llama/overlong_stream.http": {
		Status: HTTPError, HTTP: 400,
		Error: "HTTP 400 Bad Request: request (40019 tokens) exceeds the available context size (32768 tokens), try increasing it",
	},
	"vllm/chat_stream_usage.http": {
		Status: OK, HTTP: 200, Chunks: 5, Finish: "length", Prompt: 32, Output: 5, Cached: "0",
		Text: "Hello! How can I",
	},
	"vllm/chat_continuous_usage.http": {
		Status: OK, HTTP: 200, Chunks: 4, Finish: "length", Prompt: 32, Output: 4, Cached: "0",
		Text: "Hello! How can", ChunkTokens: "[1 1 1 1]",
	},
	"vllm/completions_stream_usage.http": {
		Status: OK, HTTP: 200, Chunks: 4, Finish: "length", Prompt: 3, Output: 4, Cached: "0",
		Text: "-digit numbers are",
	},
	"vllm/overlong.http": {
		Status: HTTPError, HTTP: 400,
		Error: "HTTP 400 Bad Request: max_tokens=5000 cannot be greater than max_model_len=4096. Please request fewer output tokens. (parameter=max_tokens, value=5000)",
	},
}

func TestCaptures(t *testing.T) {
	for name, want := range captures {
		t.Run(name, func(t *testing.T) {
			saved, err := os.ReadFile(filepath.Join("testdata", name))
			if err != nil {
				t.Fatal(err)
			}
			checkResponse(t, onTheWire(string(saved)), want)
		})
	}
}

// onTheWire gives a capture back its chunked framing, unless it has kept it.
func onTheWire(capture string) string {
	head, body, _ := strings.Cut(capture, "\r\n\r\n")
	if !strings.Contains(strings.ToLower(head), "transfer-encoding: chunked") || strings.HasSuffix(body, "\r\n"+lastChunk) {
		return capture
	}
	wire := head + "\r\n\r\n"
	for line := range strings.Lines(body) {
		wire += chunk(line)
	}
	return wire + lastChunk
}
