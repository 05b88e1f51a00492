package server

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// A tokenizeRequest has the fields of vLLM's, llama.cpp's and TGI's /tokenize.
type tokenizeRequest struct {
	Model    string                         `json:"model,omitempty"`
	Messages []openai.ChatCompletionMessage `json:"messages,omitempty"`
	Prompt   string                         `json:"prompt,omitempty"`
	Content  string                         `json:"content,omitempty"`
	Inputs   string                         `json:"inputs,omitempty"`
}

// tokenizer returns a function that counts a text's tokens with the server's
// /tokenize, or nil if it has none.
func (p *prober) tokenizer(ctx context.Context, model string) counter {
	form := p.findTokenizeForm(ctx, model)
	if form == nil {
		return nil
	}
	return func(text string) (int, error) { return p.tokenize(ctx, form(text)) }
}

func (p *prober) findTokenizeForm(ctx context.Context, model string) func(text string) tokenizeRequest {
	for _, form := range []func(string) tokenizeRequest{
		func(text string) tokenizeRequest { return tokenizeRequest{Model: model, Prompt: text} },
		func(text string) tokenizeRequest { return tokenizeRequest{Model: model, Content: text} },
		func(text string) tokenizeRequest { return tokenizeRequest{Inputs: text} },
	} {
		if _, err := p.tokenize(ctx, form(uniqueText(shortProbeWords))); err == nil {
			return form
		}
	}
	return nil
}

func (p *prober) tokenize(ctx context.Context, req tokenizeRequest) (int, error) {
	count, _, err := p.askTokenizer(ctx, req)
	return count, err
}

// askTokenizer returns the count, and the whole answer.
func (p *prober) askTokenizer(ctx context.Context, req tokenizeRequest) (int, string, error) {
	body, _ := json.Marshal(req) // strings always encode
	reply, err := p.web.Do(ctx, askTimeout, http.MethodPost, p.endpoint.At("/tokenize"), body)
	if err != nil {
		return 0, "", p.unreachable(ctx, err)
	}
	for _, path := range []string{"count", "tokens.#", "#"} {
		if n := int(gjson.Get(reply.Body, path).Int()); n > 0 && reply.OK() {
			return n, reply.Body, nil
		}
	}
	// The route may not know an adapter, which has its parent's tokenizer.
	if parent := p.found.parent; parent != "" && req.Model != "" && req.Model != parent {
		req.Model = parent
		return p.askTokenizer(ctx, req)
	}
	return 0, "", errNoCount
}
