package stream_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"loadgen/pkg/stream"
)

func Example() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, `data: {"choices":[{"delta":{"content":"Hello"}}]}

data: {"choices":[{"delta":{"content":" there"},"finish_reason":"length"}]}

data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}

data: [DONE]

`)
	}))
	defer server.Close()

	client, err := stream.NewClient(stream.Options{URL: server.URL + "/v1/chat/completions", Timeout: time.Minute})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer func() { _ = client.Close() }()

	result := client.Send(context.Background(), stream.Request{
		Model:     "my-model",
		Messages:  []stream.Message{{Role: "user", Content: stream.Text{"Say hello."}}},
		MaxTokens: 2,
		Extra:     []byte(`{"stream_options":{"include_usage":true}}`),
		KeepText:  true,
	})
	// result.Chunks[0] is the time to the first token.
	fmt.Printf("%s: %q in %d chunks, from %d prompt tokens\n", result.Status, result.Text, len(result.Chunks), result.Usage.PromptTokens)
	// Output: ok: "Hello there" in 2 chunks, from 9 prompt tokens
}
