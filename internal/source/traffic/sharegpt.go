package traffic

import (
	"strings"

	"github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// bytesPerToken is the usual ratio for English, used only to guess how long a
// recorded reply was.
const bytesPerToken = 4

// shareGPTRoles gives the role of each speaker that ShareGPT files name. Other speakers are ignored.
var shareGPTRoles = map[string]string{
	"system":    openai.ChatMessageRoleSystem,
	"human":     openai.ChatMessageRoleUser,
	"user":      openai.ChatMessageRoleUser,
	"assistant": openai.ChatMessageRoleAssistant,
	"bard":      openai.ChatMessageRoleAssistant,
	"bing":      openai.ChatMessageRoleAssistant,
	"chatgpt":   openai.ChatMessageRoleAssistant,
	"gpt":       openai.ChatMessageRoleAssistant,
	"model":     openai.ChatMessageRoleAssistant,
}

// parseShareGPT returns a conversation's first turns. Of each reply, it keeps only the length.
func parseShareGPT(conversation gjson.Result, maxTurns int) ([]turn, error) {
	var turns []turn
	var current turn
	for _, m := range conversation.ForEach {
		text := member(m, "value", "content").Str
		if strings.TrimSpace(text) == "" {
			continue
		}
		speaker := normalize(member(m, "from", "role").Str)
		switch shareGPTRoles[speaker] {
		case openai.ChatMessageRoleSystem:
			isFirstMessage := len(turns) == 0 && len(current.messages) == 0
			if isFirstMessage {
				current.messages = append(current.messages, textMessage(openai.ChatMessageRoleSystem, text))
			}
		case openai.ChatMessageRoleUser:
			current.addQuestion(text)
		case openai.ChatMessageRoleAssistant:
			if current.endsWithQuestion() {
				current.guess = max(len(text)/bytesPerToken, 1)
				turns = append(turns, current)
				current = turn{}
			}
		}
		if len(turns) >= maxTurns {
			break
		}
	}
	if current.endsWithQuestion() {
		turns = append(turns, current)
	}
	if len(turns) == 0 {
		return nil, skipNoHuman
	}
	return turns, nil
}

func (t *turn) endsWithQuestion() bool {
	return len(t.messages) > 0 && t.messages[len(t.messages)-1].Role == openai.ChatMessageRoleUser
}

// addQuestion joins two questions in a row into one, because chat templates want roles to alternate.
func (t *turn) addQuestion(text string) {
	if !t.endsWithQuestion() {
		t.messages = append(t.messages, userMessage(text))
		return
	}
	last := &t.messages[len(t.messages)-1]
	last.Content = append(last.Content, "\n\n", strings.Clone(text))
}
