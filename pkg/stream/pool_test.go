package stream

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

func checkCounts(t *testing.T, s *server, conns, requests int32) {
	t.Helper()
	if c, r := s.conns.Load(), s.requests.Load(); c != conns || r != requests {
		t.Errorf("the server saw %d connections and %d requests, want %d and %d", c, r, conns, requests)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func idleConns(c *Client) int {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return len(c.pool.idle)
}

func TestReuse(t *testing.T) {
	for _, tt := range []struct {
		name, response string
		conns          int32
	}{
		{"success", twoTokens, 1},
		{"no [DONE]", streamOf(token("a"), finish("stop")), 1},
		{"HTTP error", plain("503 Busy", "text/plain", "busy"), 1},
		{"stream error", streamOf(data(`{"error":"x"}`), done), 1},
		{"Connection: close", strings.Replace(twoTokens, "\r\n", "\r\nConnection: close\r\n", 1), 3},
		{"bytes after the body", twoTokens + "junk", 3},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newServer(t, func(c call) { c.send(tt.response) })
			client := newTestClient(t, Options{URL: s.url})
			first := outcomeOf(client.Send(t.Context(), Request{}))
			for range 2 {
				checkOutcome(t, client.Send(t.Context(), Request{}), first)
			}
			checkCounts(t, s, tt.conns, 3)
		})
	}
}

func TestLateEndOfBodyHoldsUpNobody(t *testing.T) {
	returned := make(chan struct{})
	s := newServer(t, func(c call) {
		c.send(strings.TrimSuffix(twoTokens, lastChunk))
		<-returned
		c.send(lastChunk)
	})
	client := newTestClient(t, Options{URL: s.url})
	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	close(returned)
	eventually(t, "the connection is idle", func() bool { return idleConns(client) == 1 })
	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	checkCounts(t, s, 1, 2)
}

func TestConnectionsAreNeverCapped(t *testing.T) {
	const streams = 100
	var arrived [2]sync.WaitGroup
	arrived[0].Add(streams)
	arrived[1].Add(streams)
	s := newServer(t, func(c call) {
		all := &arrived[(c.number-1)/streams]
		all.Done()
		all.Wait()
		c.send(twoTokens)
	})
	client := newTestClient(t, Options{URL: s.url})
	for range arrived {
		var sending sync.WaitGroup
		for range streams {
			sending.Go(func() { checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome) })
		}
		sending.Wait()
	}
	checkCounts(t, s, streams, 2*streams)
}

func TestConnectOpensAndCloses(t *testing.T) {
	s := newServer(t, sendTwoTokens)
	client := newTestClient(t, Options{URL: s.url})
	for _, n := range []int{3, 40, 2} {
		if err := client.Connect(t.Context(), n); err != nil || idleConns(client) != n {
			t.Fatalf("Connect(%d) = %v and left %d idle", n, err, idleConns(client))
		}
	}
	if result := client.Send(t.Context(), Request{}); result.Status != OK || result.Connect != 0 {
		t.Errorf("got %s after connecting for %v, want ok and 0", result.Status, result.Connect)
	}
	eventually(t, "the server has accepted all", func() bool { return s.conns.Load() >= 40 })
	checkCounts(t, s, 40, 1)
}

func TestConnectionClosedWhileIdle(t *testing.T) {
	first := make(chan call, 2)
	s := newServer(t, func(c call) {
		c.send(twoTokens)
		first <- c
	})
	client := newTestClient(t, Options{URL: s.url})
	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	(<-first).hangUp()
	eventually(t, "the close has arrived", func() bool { return !client.pool.idle[0].alive() })
	checkOutcome(t, client.Send(t.Context(), Request{}), twoTokensOutcome)
	checkCounts(t, s, 2, 2)
}

func TestResend(t *testing.T) {
	resent := twoTokensOutcome
	resent.Resent = true
	for _, tt := range []struct {
		name      string
		responses []string // the first leaves an idle connection; the rest hang up
		want      outcome
	}{
		{"once, before any byte", []string{twoTokens, "", twoTokens}, resent},
		{"never twice", []string{twoTokens, "", ""}, outcome{Status: Truncated, Error: broke + "EOF", Resent: true}},
		{"never after a byte", []string{twoTokens, "HTTP/1.1 200 OK\r\n"}, outcome{Status: Truncated, Error: broke + "unexpected EOF"}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newServer(t, func(c call) {
				if want := `{"model":"m","stream":true,"prompt":""}`; string(c.body) != want {
					t.Errorf("request %d has body %s, want %s", c.number, c.body, want)
				}
				if c.send(tt.responses[c.number-1]); c.number > 1 {
					c.hangUp()
				}
			})
			client := newTestClient(t, Options{URL: s.url})
			client.Send(t.Context(), Request{Model: "m"})
			checkOutcome(t, client.Send(t.Context(), Request{Model: "m"}), tt.want)
			checkCounts(t, s, int32(len(tt.responses)-1), int32(len(tt.responses)))
		})
	}
}

func TestAServerThatHangsUpAfterEveryReplyGetsNewConnections(t *testing.T) {
	// Its close is always late enough to meet the next request.
	var answered sync.Map
	s := newServer(t, func(c call) {
		if _, again := answered.LoadOrStore(c.Conn, true); again {
			c.hangUp()
			return
		}
		c.send(twoTokens)
	})
	client := newTestClient(t, Options{URL: s.url})
	resent := 0
	for range 10 {
		if len(client.pool.idle) > 0 {
			client.pool.idle[0].handshake = time.Minute // A busy machine must not turn the close into a drop.
			client.pool.idle[0].lastReply = time.Now().Add(time.Minute)
		}
		if client.Send(t.Context(), Request{}).Resent {
			resent++
		}
	}
	if resent != 3 {
		t.Errorf("%d requests were resent, want only the 3 that showed what the server does", resent)
	}
	checkCounts(t, s, 10, 13)
}

func TestARequestThatTheServerDropsIsNotResent(t *testing.T) {
	s := newServer(t, func(c call) {
		if c.number == 1 {
			c.send(twoTokens)
			return
		}
		time.Sleep(3 * closingTime)
		c.hangUp()
	})
	client := newTestClient(t, Options{URL: s.url})
	client.Send(t.Context(), Request{})
	client.pool.idle[0].handshake = 0 // A busy machine must not widen the limit.
	checkOutcome(t, client.Send(t.Context(), Request{}), outcome{Status: Truncated, Error: broke + "EOF"})
	checkCounts(t, s, 1, 2)
}

func TestAReplyThatCameWhileTheClientWasStalledIsNoTimeout(t *testing.T) {
	address := listen(t, func(c net.Conn) {
		_, _ = io.WriteString(c, "in time")
		_, _ = io.Copy(io.Discard, c)
	})
	c, err := newTestClient(t, Options{URL: "http://" + address}).pool.dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer c.close()
	eventually(t, "the bytes have come", func() bool { return hasUnreadBytes(c.sock) })
	longAgo := time.Now().Add(-time.Second)
	c.sock.deadline = func() time.Time { return longAgo }
	_ = c.sock.SetReadDeadline(longAgo)
	if got, err := c.reader.Peek(len("in time")); err != nil {
		t.Errorf("read %q: %v", got, err)
	}
	if _, err := c.reader.Peek(len("in time") + 1); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v for bytes that never came, want a timeout", err)
	}
}

func hasUnreadBytes(s *socket) bool {
	n := 0
	_ = s.raw.Control(func(fd uintptr) { n, _, _ = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) })
	return n > 0
}

func TestReadyComesBetweenConnectingAndSending(t *testing.T) {
	s := newServer(t, sendTwoTokens)
	var released time.Time
	result := newTestClient(t, Options{URL: s.url}).Send(t.Context(), Request{Ready: func() {
		eventually(t, "the connection is open", func() bool { return s.conns.Load() == 1 })
		checkCounts(t, s, 1, 0)
		released = time.Now()
	}})
	checkOutcome(t, result, twoTokensOutcome)
	if result.Sent.Before(released) || result.Connect <= 0 {
		t.Errorf("sent %v after the release and connected in %v, want both positive", result.Sent.Sub(released), result.Connect)
	}
}

func TestCloseLetsRequestsFinish(t *testing.T) {
	arrived, closed := make(chan struct{}), make(chan struct{})
	client := newTestClient(t, Options{URL: newServer(t, func(c call) {
		close(arrived)
		<-closed
		c.send(twoTokens)
	}).url})
	go func() {
		<-arrived
		_ = client.Close()
		close(closed)
	}()
	checkOutcome(t, client.Send(context.Background(), Request{}), twoTokensOutcome)
	if n := idleConns(client); n != 0 {
		t.Errorf("a closed client keeps %d connections", n)
	}
}
