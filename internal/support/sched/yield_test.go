package sched

import (
	"os"
	"runtime"
	"testing"
)

func newTestTurnstile(t *testing.T) *Turnstile {
	t.Helper()
	turnstile, err := NewTurnstile()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(turnstile.Close)
	return turnstile
}

func newPipe(t *testing.T) (out, in *os.File) {
	t.Helper()
	out, in, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = in.Close()
		_ = out.Close()
	})
	return out, in
}

// The test cuts the turnstile's pipe in two, and carries the byte across itself.
func TestAdmitWaitsForItsByte(t *testing.T) {
	turnstile := newTestTurnstile(t)
	deliver := turnstile.in
	t.Cleanup(func() { _ = deliver.Close() })
	intercepted, in := newPipe(t)
	turnstile.in = in

	admitted := make(chan struct{})
	go func() {
		turnstile.Admit(burst)
		close(admitted)
		_ = in.Close() // This ends the read below if no byte was sent.
	}()
	token := make([]byte, 1)
	if _, err := intercepted.Read(token); err != nil {
		t.Fatalf("Admit returned without sending a byte through the poller: %v", err)
	}
	runtime.Gosched()
	select {
	case <-admitted:
		t.Fatal("Admit returned before its byte had arrived")
	default:
	}
	if _, err := deliver.Write(token); err != nil {
		t.Fatal(err)
	}
	<-admitted
}

// With one processor, a goroutine that never waits keeps the poller from running.
func TestAReadyReaderRunsDuringABurst(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	turnstile := newTestTurnstile(t)
	// The runtime also polls from a thread of its own every 10 ms, which can turn
	// a rare round either way. So the majority decides.
	const rounds = 50
	served := 0
	for range rounds {
		woken := readyReader(t)
		// The first wait makes the reader runnable, and the second lets it run.
		turnstile.Admit(burst)
		turnstile.Admit(burst)
		select {
		case <-woken:
			served++
		default:
			<-woken
		}
	}
	if served <= rounds/2 {
		t.Errorf("the reader ran during %d of %d bursts, want nearly all", served, rounds)
	}
}

// readyReader leaves a goroutine waiting on a pipe that holds a byte. The channel
// is closed once the poller has woken that goroutine.
func readyReader(t *testing.T) <-chan struct{} {
	t.Helper()
	out, in := newPipe(t)
	raw, err := out.SyscallConn()
	if err != nil {
		t.Fatal(err)
	}
	waiting := make(chan struct{})
	woken := make(chan struct{})
	go func() {
		defer close(woken)
		// The reader makes no system call, since one could give its processor away.
		calls := 0
		_ = raw.Read(func(uintptr) bool {
			calls++
			if calls == 1 {
				close(waiting)
			}
			return calls > 1
		})
	}()
	<-waiting
	if _, err := in.Write([]byte{0}); err != nil {
		t.Fatal(err)
	}
	return woken
}
