package hook

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func needProc(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("skipped: it needs /proc")
	}
}

func TestAnOrphanHookIsStoppedButNotWhatAFinishedOneLeft(t *testing.T) {
	needProc(t)
	r, log := newRunner(t)
	dir := t.TempDir()
	run := filepath.Base(filepath.Dir(dir))
	hook := func(text string) Command {
		return Command{Name: "hook", Text: text, Dir: dir, Env: []string{RunVariable + "=" + run}, Timeout: time.Minute}
	}
	if err := r.Run(t.Context(), hook("mkfifo go; (cat go; echo sur''vived) &")); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() { ended <- r.Run(t.Context(), hook("echo run''ning; sleep 600")) }()
	await(log, "running")
	if err := r.StopOrphanHooks(run); err != nil {
		t.Error(err)
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "terminated") {
		t.Errorf("the running hook ended with %v, want SIGTERM", err)
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	await(log, "survived")
}

func TestAnOlderListenerIsAStranger(t *testing.T) {
	needProc(t)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	// Start times count in hundredths of a second.
	time.Sleep(20 * time.Millisecond)
	r, _ := newRunner(t)
	servers, err := r.Serve(t.Name(), []Command{{Name: "serve", Text: "sleep 600"}}, func(error) {})
	t.Cleanup(func() { _ = servers.Stop() })
	if got, _ := servers.Stranger(port); err != nil || !strings.HasPrefix(got, fmt.Sprintf("process %d ", os.Getpid())) {
		t.Errorf("got %q (%v), want this process", got, err)
	}
	_ = listener.Close()
	if got, found := servers.Stranger(port); found {
		t.Errorf("with no listener: got %q", got)
	}
}
