package stream

import (
	"bytes"
	"net"
	"strings"
	"testing"
)

func TestEscapedPartsAreSharedAndTheSame(t *testing.T) {
	parts := Text{strings.Repeat("a \"line\"\n", 40), strings.Repeat("文", 100), strings.Repeat("plain ", 50)}
	req := Request{Prompt: append(Text{"not\tlisted"}, parts...)}
	encode := func() net.Buffers {
		wire, err := req.encode(nil)
		if err != nil {
			t.Fatal(err)
		}
		return wire
	}
	want := bytes.Join(encode(), nil)
	req.Escaped = map[string]string{parts[0]: escape(parts[0]), parts[1]: parts[1]}
	first, second := encode(), encode()
	if got := bytes.Join(first, nil); !bytes.Equal(got, want) {
		t.Errorf("got %s, want %s", got, want)
	}
	for i, part := range first {
		if len(part) >= copyBelow && &part[0] != &second[i][0] {
			t.Errorf("each request has its own copy of %.20q", part)
		}
	}
}
