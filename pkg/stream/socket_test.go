package stream

import (
	"io"
	"net"
	"net/url"
	"runtime"
	"syscall"
	"testing"
	"time"
)

func TestArrival(t *testing.T) {
	now := time.Now()
	previous := now.Add(-time.Second)
	for _, tt := range []struct {
		name    string
		stamp   int64
		age     time.Duration
		stamped bool
	}{
		{"ordinary", now.UnixNano() - 5000, 5000, true},
		{"same packet as before", previous.UnixNano() - 10, time.Second + 10, true},
		{"none", 0, 0, false},
		{"clock stepped back", now.UnixNano() + 1, 0, false},
		{"clock stepped forward", now.Add(-time.Hour).UnixNano(), 0, false},
	} {
		if at, stamped := arrival(now, tt.stamp, previous); now.Sub(at) != tt.age || stamped != tt.stamped {
			t.Errorf("%s: got age %v, %v; want %v, %v", tt.name, now.Sub(at), stamped, tt.age, tt.stamped)
		}
	}
}

// echo returns a function that sends a byte to an echo server, waits, and reads it back.
func echo(t *testing.T) (sock *socket, ping func(wait func())) {
	t.Helper()
	address := listen(t, func(c net.Conn) { _, _ = io.Copy(struct{ io.Writer }{c}, struct{ io.Reader }{c}) })
	c, err := dialer{target: &url.URL{Scheme: "http", Host: address}}.dial(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.close)
	one := make([]byte, 1)
	return c.sock, func(wait func()) {
		_, _ = c.sock.Write(one)
		wait()
		if _, err := c.sock.Read(one); err != nil {
			t.Fatal(err)
		}
	}
}

// awaitStamps returns once stamps are on, which Linux does in the background.
func awaitStamps(t *testing.T) (*socket, func(wait func())) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux stamps TCP packets")
	}
	sock, ping := echo(t)
	for range 200 {
		if ping(func() { time.Sleep(5 * time.Millisecond) }); sock.stamped {
			return sock, ping
		}
	}
	control := 0
	if ping(func() { control = peek(t, sock) }); control == 0 {
		t.Skip("this kernel or sandbox does not stamp TCP packets")
	}
	t.Fatal("the kernel stamps packets, but the socket saw no stamp")
	return nil, nil
}

func TestStampIsArrivalNotRead(t *testing.T) {
	sock, ping := awaitStamps(t)
	const late = 100 * time.Millisecond
	sent := time.Now()
	ping(func() {
		peek(t, sock)
		time.Sleep(late)
	})
	if age := time.Since(sock.arrived); !sock.stamped || age < late*9/10 || sock.arrived.Before(sent) {
		t.Errorf("stamped %v, %v after sending and %v ago; want a stamp about %v old", sock.stamped, sock.arrived.Sub(sent), age, late)
	}
}

func TestResultHasKernelStamps(t *testing.T) {
	awaitStamps(t)
	result := replay(t, Request{}, twoTokens)
	if !result.KernelStamps || result.SharedStamps != 1 {
		t.Errorf("got KernelStamps %v and %d shared, want true and 1", result.KernelStamps, result.SharedStamps)
	}
}

func TestChunksAreNeverEarly(t *testing.T) {
	const gap = 20 * time.Millisecond
	s := newServer(t, func(c call) {
		c.send(streamHead + chunk(delta(`"role":"assistant"`)))
		for _, part := range []string{chunk(token("a")), chunk(token("b")), chunk(done) + lastChunk} {
			time.Sleep(gap)
			c.send(part)
		}
	})
	r := newTestClient(t, Options{URL: s.url}).Send(t.Context(), Request{})
	if len(r.Chunks) != 2 || r.Chunks[0] < gap || r.Chunks[1] < 2*gap || r.End < 3*gap || r.End > time.Since(r.Sent) {
		t.Errorf("got chunks %v and end %v, want no sooner than every %v", r.Chunks, r.End, gap)
	}
}

func TestReadAllocatesNothing(t *testing.T) {
	_, ping := echo(t)
	if got := testing.AllocsPerRun(200, func() { ping(func() {}) }); got != 0 {
		t.Errorf("%v allocations a read, want 0", got)
	}
}

// peek waits for a byte, leaves it unread, and returns the size of its control messages.
func peek(t *testing.T, sock *socket) (control int) {
	t.Helper()
	err := sock.raw.Read(func(fd uintptr) bool {
		var err error
		_, control, _, _, err = syscall.Recvmsg(int(fd), make([]byte, 1), make([]byte, 64), syscall.MSG_PEEK)
		return err == nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return control
}
