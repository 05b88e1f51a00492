package dataset

import (
	"regexp"
	"slices"
	"strings"
)

// A key is a field's name without case, spaces or punctuation. In each list, an earlier key beats a later one.
var (
	// bodyKeys hold a whole request, in batch files and in logs.
	bodyKeys = strings.Fields("body requestbody request payload params")
	// extraKeys hold more fields for the request.
	extraKeys = strings.Fields("extra extrabody samplingparams")
	// wrapperKeys hold all of a file's entries.
	wrapperKeys = strings.Fields("data prompts questions examples instances rows requests payloads")

	shareGPTKeys = strings.Fields("conversations conversation")
	messagesKeys = strings.Fields("messages chatmessages")
	// alsoMessagesKeys count as messagesKeys if they hold a list of messages.
	alsoMessagesKeys = strings.Fields("prompt input inputs question query text")
	// chosenKeys hold the prompt and the preferred answer together, if nothing else holds the prompt.
	chosenKeys = strings.Fields("chosenmessages chosen")
	turnsKeys  = strings.Fields("turns conversationturns")

	// wholeTextKeys hold a finished prompt.
	wholeTextKeys = strings.Fields("prompt textinput userprompt prompttext inputtext")
	// pieceKeys hold pieces of a prompt, which are joined in this order.
	pieceKeys = strings.Fields("instruction context input question query problem")
	// looseTextKeys hold a prompt only if nothing else does. Alpaca's text, for one, has the answer in it.
	looseTextKeys = strings.Fields("text texts prompts inputs content usermessage message conversation")
	// plainKeys hold a prompt that stands alone, whatever is beside it.
	plainKeys = strings.Fields("prompt text messages conversations conversation")
	// aiperfKeys hold the turns that AIPerf joins by their session_id.
	aiperfKeys = strings.Fields("text texts textinput inputlength")

	systemKeys = strings.Fields("system systemprompt systemmessage instructions prefix")
	imageKeys  = strings.Fields("image images imageurl")
	toolsKeys  = strings.Fields("tools functions tooldefinitions")
	// answerKeys hold a model's recorded reply.
	answerKeys = strings.Fields("output completion response chosen refoutput")
	// reasoningKeys hold what a model thought before it replied.
	reasoningKeys = strings.Fields("reasoningcontent reasoning thinking thought")
	// contentKeys hold what a message says.
	contentKeys = strings.Fields("content value text parts message msg utterance")
	// attachmentKeys hold things beside a message's text that a server would have been given.
	attachmentKeys = slices.Concat(imageKeys, toolsKeys, systemKeys, strings.Fields(`imageurls audio audios video
		videos file files attachments documents toolcalls functioncall`))
	// conversationKeys name the conversation that a row is part of.
	conversationKeys = strings.Fields("conversationid sessionid")

	inputLengthKeys = strings.Fields(`inputlength inputtokens inputlen prompttokens promptlen promptlength isl
		numprefilltokens prompttokenscount inputtokenscount contexttokens requesttokens numinputtokens numprompttokens`)
	// askedLengthKeys can mean nothing but the output length, so a bad value in one is an error.
	askedLengthKeys  = strings.Fields("outputtokens outputlength outputlen maxtokens maxcompletiontokens")
	outputLengthKeys = slices.Concat(askedLengthKeys, strings.Fields(`maxoutputtokens maxnewtokens outputtokenscount
		completiontokenscount numdecodetokens expectedoutputlen osl npredict numpredict maxgenlen maxtokenstosample
		generatedtokens responsetokens completiontokens numoutputtokens`))

	textKeys = slices.Concat(wholeTextKeys, pieceKeys, looseTextKeys)
	// promptKeys are all that can give a prompt.
	promptKeys = slices.Concat(textKeys, messagesKeys, shareGPTKeys, turnsKeys, inputLengthKeys)

	// labelKeys describe an entry or its answer, and cannot shape a request.
	labelKeys = slices.Concat(answerKeys, inputLengthKeys, strings.Fields(`id idx index uid uuid key no number name
		title act category categories subcategory topic subject domain cluster tag tags label labels type kind task
		source dataset subset split lang language difficulty level score rating author contributor license fordevs
		method url endpoint path status statuscode created createdat date latency latencyms usage user metadata meta
		note notes comment stream streamoptions store turn anthropicversion weight lossweight loss mask ktotag
		answer answers reference references solution target groundtruth expected expectedoutput rejected
		chosenmessages rejectedmessages totaltokens numtotaltokens pdratio`))
	// fileLabelKeys describe a whole file, beside its list of entries.
	fileLabelKeys = strings.Fields(`version description info schema features count total size object hasmore
		numrows numrowstotal numrowsperpage partial canary keywords metrics`)
)

var (
	// labelName matches other names of labels, such as question_id, and pandas' name for an index.
	labelName = regexp.MustCompile(`^$|[_ .-](?i:id)$|[a-z]I[dD]$|^Unnamed: \d+$|^#$`)
	// turnSuffix matches GuideLLM's names for the columns of one turn, such as prompt_1.
	turnSuffix = regexp.MustCompile(`^(.+)[-_](\d{1,4})$`)
)

// isPromptKey reports whether a table with a column of that key can give prompts.
func isPromptKey(key string) bool {
	return slices.Contains(promptKeys, key) || slices.Contains(textKeys, strings.TrimSuffix(key, "0"))
}

func (f *field) isLabel() bool {
	// This ends like a label, but stands for text that a server would add to the prompt.
	if f.key == "previousresponseid" {
		return false
	}
	return slices.Contains(labelKeys, f.key) || labelName.MatchString(f.name)
}
