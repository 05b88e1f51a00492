package stream

import (
	"bytes"
	"net"
	"slices"
	"strings"
	"testing"
)

func TestPreparedPartsAreSharedAndTheSame(t *testing.T) {
	parts := Text{strings.Repeat("a \"line\"\n", 40), strings.Repeat("文", 100), strings.Repeat("plain ", 50)}
	req := Request{Prompt: append(Text{"not\tprepared"}, parts...)}
	encode := func() net.Buffers {
		wire, err := req.encode(nil)
		if err != nil {
			t.Fatal(err)
		}
		return wire
	}
	want := bytes.Join(encode(), nil)
	req.Prepared = Prepare(slices.Values(parts))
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
