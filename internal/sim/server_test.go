package sim

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sashabaranov/go-openai"

	"loadgen/internal/testkit"
)

func serve(t *testing.T) (*openai.Client, string) {
	c := Default()
	c.TimeScale = 100
	c.ContextLimit = 1000
	server := httptest.NewServer(NewHandler(t.Context(), c))
	t.Cleanup(server.Close)
	config := openai.DefaultConfig("")
	config.BaseURL = server.URL + "/v1"
	return openai.NewClientWithConfig(config), server.URL
}

// chat is 103 tokens with its template.
func chat(tokens int) openai.ChatCompletionRequest {
	return openai.ChatCompletionRequest{
		Model:     "sim",
		MaxTokens: tokens,
		Messages:  []openai.ChatCompletionMessage{{Role: "user", Content: strings.Repeat(" word", 100)}},
	}
}

func call(t *testing.T, method, url, body string) string {
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testkit.Must(t, err)
	resp, err := http.DefaultClient.Do(req)
	testkit.Must(t, err)
	defer func() { _ = resp.Body.Close() }()
	text, err := io.ReadAll(resp.Body)
	testkit.Must(t, err)
	return string(text)
}

func TestChatStreamsAndCaches(t *testing.T) {
	client, url := serve(t)
	for i, wantCached := range []int{0, 96, 0} {
		if i == 2 {
			testkit.Contains(t, call(t, http.MethodPost, url+"/reset_prefix_cache", ""), `"success":true`)
		}
		req := chat(4)
		req.StreamOptions = &openai.StreamOptions{IncludeUsage: true}
		stream, err := client.CreateChatCompletionStream(t.Context(), req)
		testkit.Must(t, err)
		var text string
		var usage openai.Usage
		for event, err := stream.Recv(); !errors.Is(err, io.EOF); event, err = stream.Recv() {
			testkit.Must(t, err)
			if event.Usage != nil {
				usage = *event.Usage
			} else {
				choice := event.Choices[0]
				text += choice.Delta.Role + choice.Delta.Content + string(choice.FinishReason)
			}
		}
		testkit.Must(t, stream.Close())
		if text != "assistant this is a madelength" || usage.PromptTokens != 103 || usage.CompletionTokens != 4 ||
			usage.PromptTokensDetails.CachedTokens != wantCached {
			t.Errorf("request %d: %q with %+v and %+v", i, text, usage, usage.PromptTokensDetails)
		}
	}
	testkit.Contains(t, call(t, http.MethodGet, url+"/metrics", ""),
		"vllm:prompt_tokens_total 309\n", "vllm:generation_tokens_total 12\n",
		`{finished_reason="length"} 3`, `{source="local_cache_hit"} 96`)
}

func TestOtherRoutes(t *testing.T) {
	client, url := serve(t)
	models, err := client.ListModels(t.Context())
	testkit.Must(t, err)
	reply, err := client.CreateChatCompletion(t.Context(), chat(2))
	testkit.Must(t, err)
	stream, err := client.CreateCompletionStream(t.Context(), openai.CompletionRequest{
		Model:     "sim",
		Prompt:    "hi",
		MaxTokens: 1,
	})
	testkit.Must(t, err)
	defer func() { _ = stream.Close() }()
	event, err := stream.Recv()
	testkit.Must(t, err)
	got := models.Models[0].ID + reply.Choices[0].Message.Content + event.Choices[0].Text
	if got != "sim this is this" {
		t.Errorf("got %q", got)
	}
	testkit.Contains(t, call(t, http.MethodPost, url+"/tokenize", `{"prompt": "Hello, extraordinary 世界"}`), `"count":6`)
}

func TestRefusals(t *testing.T) {
	client, _ := serve(t)
	wrongModel := chat(1)
	wrongModel.Model = "other"
	for status, req := range map[int]openai.ChatCompletionRequest{
		http.StatusBadRequest: chat(898),
		http.StatusNotFound:   wrongModel,
	} {
		_, err := client.CreateChatCompletion(t.Context(), req)
		if refusal, ok := errors.AsType[*openai.APIError](err); !ok || refusal.HTTPStatusCode != status {
			t.Errorf("got %v, want status %d", err, status)
		}
	}
}
