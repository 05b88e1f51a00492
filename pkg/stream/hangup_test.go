package stream

import (
	"net"
	"strings"
	"testing"
	"time"
)

// A reader that is woken once for a token and the end that follows it must not wait for more.
func TestAnEndRightBehindATokenIsSeen(t *testing.T) {
	for name, linger := range map[string]int{"close": -1, "reset": 0} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t, func(c call) {
				c.send(streamHead, chunk(token("a")))
				time.Sleep(time.Millisecond)
				c.send(chunk(token("b")))
				if tcp, ok := c.Conn.(*net.TCPConn); ok {
					_ = tcp.SetLinger(linger)
				}
				c.hangUp()
			})
			client := newTestClient(t, Options{URL: s.url, Timeout: 20 * time.Second})
			for range 100 {
				if r := client.Send(t.Context(), Request{}); r.Status != Truncated || !strings.Contains(r.Error, broke) {
					t.Fatalf("the request ended as %s: %s", r.Status, r.Error)
				}
			}
		})
	}
}
