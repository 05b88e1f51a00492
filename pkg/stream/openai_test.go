package stream

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/sashabaranov/go-openai"
)

// This package writes requests and reads events without go-openai's types, which
// copy every prompt and reject or drop what some servers send. These tests hold
// it to the wire format that those types define.

func marshal(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

var toolCalls = []openai.ToolCall{{
	ID:       "call-1",
	Type:     openai.ToolTypeFunction,
	Function: openai.FunctionCall{Name: "look", Arguments: "{}"},
}}

func TestGoOpenAIReadsOurRequest(t *testing.T) {
	want := openai.ChatCompletionRequest{
		Model:               "m",
		Stream:              true,
		MaxCompletionTokens: 7,
		StreamOptions:       &openai.StreamOptions{IncludeUsage: true},
		Messages: []openai.ChatCompletionMessage{
			{Role: openai.ChatMessageRoleUser, Content: "say \"hi\"\n"},
			{Role: openai.ChatMessageRoleAssistant, ToolCalls: toolCalls},
		},
	}
	bodies := make(chan []byte, 1)
	s := newServer(t, func(c call) {
		bodies <- c.body
		sendTwoTokens(c)
	})
	result := newTestClient(t, Options{URL: s.url}).Send(t.Context(), Request{
		Model:               "m",
		MaxCompletionTokens: 7,
		Extra:               json.RawMessage(`{"stream_options":{"include_usage":true}}`),
		Messages: []Message{
			{Role: openai.ChatMessageRoleUser, Content: Text{"say ", "\"hi\"\n"}},
			{JSON: json.RawMessage(marshal(t, want.Messages[1]))},
		},
	})
	if result.Status != OK {
		t.Fatalf("got %s: %s", result.Status, result.Error)
	}
	var got openai.ChatCompletionRequest
	if err := json.Unmarshal(<-bodies, &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %s, %v\nwant %s", marshal(t, got), err, marshal(t, want))
	}
}

func TestWeReadGoOpenAIsEvents(t *testing.T) {
	type change = openai.ChatCompletionStreamChoiceDelta
	choice := func(delta change, reason openai.FinishReason) string {
		choices := []openai.ChatCompletionStreamChoice{{Delta: delta, FinishReason: reason}}
		return data(marshal(t, openai.ChatCompletionStreamResponse{Choices: choices}))
	}
	counts := &openai.Usage{
		PromptTokens:        9,
		CompletionTokens:    3,
		PromptTokensDetails: &openai.PromptTokensDetails{CachedTokens: 4},
	}
	checkResponse(t, streamOf(
		choice(change{Role: openai.ChatMessageRoleAssistant}, openai.FinishReasonNull),
		choice(change{ReasoningContent: "hm"}, openai.FinishReasonNull),
		choice(change{Content: "a"}, openai.FinishReasonNull),
		choice(change{ToolCalls: toolCalls}, openai.FinishReasonToolCalls),
		data(marshal(t, openai.ChatCompletionStreamResponse{Usage: counts})),
		done,
	), outcome{
		Status: OK, HTTP: 200, Finish: string(openai.FinishReasonToolCalls),
		Chunks: 3, Reasoning: 1, Prompt: 9, Output: 3, Cached: "4", Text: "a",
	})
}

func TestWeReadGoOpenAIsErrors(t *testing.T) {
	failure := marshal(t, openai.ErrorResponse{Error: &openai.APIError{Message: "overloaded", Code: 503}})
	checkResponse(t, streamOf(data(failure)), outcome{Status: StreamError, HTTP: 200, Error: "overloaded"})
	checkResponse(t, plain("503 Service Unavailable", "application/json", failure),
		outcome{Status: HTTPError, HTTP: 503, Error: "HTTP 503 Service Unavailable: overloaded"})
}
