package workload

import (
	"fmt"
	"hash/crc32"
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"

	"loadgen/pkg/metrics"
	"loadgen/pkg/stream"
)

// answerOf returns nil unless the request asked for its opening, and the reply came to its end.
func answerOf(req *stream.Request, result *stream.Result) *metrics.Answer {
	if req.KeepOpening == 0 || result.Status != stream.OK && result.Status != stream.Empty {
		return nil
	}
	answer := &metrics.Answer{Prompt: digestOf(req)}
	for _, token := range result.Opening.Tokens {
		odds := metrics.TokenOdds{Token: tokenID(token.Text)}
		for _, candidate := range token.Top {
			odds.Candidates = append(odds.Candidates, tokenID(candidate.Text))
			odds.Logprobs = append(odds.Logprobs, float32(min(candidate.Logprob, math.MaxFloat32)))
		}
		answer.Tokens = append(answer.Tokens, odds)
		answer.Broken = answer.Broken || token.Broken
	}
	const block = 4
	for text := result.Opening.Text; len(answer.Tokens) == 0 && len(text) >= block; text = text[block:] {
		answer.Text = append(answer.Text, uint16(crc32.ChecksumIEEE([]byte(text[:block]))))
	}
	return answer
}

func tokenID(text string) metrics.TokenID {
	if text == "" || strings.ContainsRune(text, utf8.RuneError) {
		return metrics.NoTokenID
	}
	return metrics.TokenID(crc32.ChecksumIEEE([]byte(text)))
}

// A digest joins two checksums that processors compute in hardware, since a long prompt's slot waits for it.
type digest struct{ ieee, castagnoli uint32 }

// add takes in one field of a request, however it is divided into parts.
func (d *digest) add(parts ...string) {
	for _, part := range parts {
		d.write(unsafe.Slice(unsafe.StringData(part), len(part)))
	}
	d.write([]byte{0})
}

func (d *digest) write(data []byte) {
	d.ieee = crc32.Update(d.ieee, crc32.IEEETable, data)
	d.castagnoli = crc32.Update(d.castagnoli, crc32.MakeTable(crc32.Castagnoli), data)
}

func digestOf(req *stream.Request) string {
	var d digest
	d.add(req.Model)
	d.add(string(req.Extra))
	d.add(req.Prompt...)
	for _, m := range req.Messages {
		d.add(m.Role)
		d.add(m.Content...)
		d.add(string(m.JSON))
	}
	return fmt.Sprintf("%08x%08x", d.ieee, d.castagnoli)
}
