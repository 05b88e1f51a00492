package collect

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/support/sched"
)

// A method is how one kind of cache is cleared.
type method struct {
	verb string
	// paths are tried in turn until one exists.
	paths []string
	// cleared reads a 2xx body, which may still say no.
	cleared func(body string) bool
	// remedy is for a server that has none of the paths.
	remedy string
}

func vllmCleared(body string) bool {
	// Releases from before the reply had a body cannot say no.
	return strings.TrimSpace(body) == "" || gjson.Get(body, "success").Type == gjson.True
}

func lmcacheCleared(body string) bool {
	status := gjson.Get(body, "status").Str
	return status == "ok" || status == "success"
}

const devMode = "start vLLM with VLLM_SERVER_DEV_MODE=1"

var methods = map[scenario.ResetKind]method{
	scenario.ResetVLLM:         {http.MethodPost, []string{"/reset_prefix_cache"}, vllmCleared, devMode},
	scenario.ResetVLLMExternal: {http.MethodPost, []string{"/reset_prefix_cache?reset_external=true"}, vllmCleared, devMode},
	scenario.ResetSGLang: {
		http.MethodPost, []string{"/flush_cache"},
		func(body string) bool { return strings.HasPrefix(body, "Cache flushed") }, "check that this is an SGLang server",
	},
	scenario.ResetLMCache: {
		http.MethodPost, []string{"/cache/clear", "/clear-cache"}, lmcacheCleared, "give the --http-port of lmcache server",
	},
	scenario.ResetLMCacheInProcess: {
		http.MethodDelete, []string{"/cache/clear?locations=LocalCPUBackend"}, lmcacheCleared,
		"turn on LMCache's internal API server, and give each worker's port",
	},
}

const (
	// resetLimit is how long a server may keep refusing, as it does until idle.
	resetLimit = 15 * time.Second
	dropCaches = "/proc/sys/vm/drop_caches"
)

// addresses returns where a reset goes.
func addresses(t *scenario.Target, r scenario.Reset) []string {
	if r.URL != "" {
		return []string{r.URL}
	}
	var all []string
	for _, e := range t.URLs {
		all = append(all, e.At(""))
	}
	return all
}

// below adds a path, and perhaps a query, to an address that may have its own query.
func below(address, path string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	path, query, _ := strings.Cut(path, "?")
	u.Path, u.RawQuery = u.Path+path, strings.Trim(u.RawQuery+"&"+query, "&")
	return u.String()
}

// DescribeResets returns a line for each thing that Reset would do.
func DescribeResets(t *scenario.Target) (lines []string) {
	for _, r := range t.Resets {
		m, remote := methods[r.Kind]
		if !remote {
			lines = append(lines, "sync; echo 1 > "+dropCaches)
			continue
		}
		for _, address := range addresses(t, r) {
			lines = append(lines, m.verb+" "+server.Name(address)+m.paths[0])
		}
	}
	return lines
}

// Reset clears the caches that the target names, in order.
func (s *Sources) Reset(ctx context.Context) error {
	for _, r := range s.target.Resets {
		m, remote := methods[r.Kind]
		if !remote {
			syscall.Sync() // a dirty page cannot be dropped
			if err := os.WriteFile(s.proc+strings.TrimPrefix(dropCaches, "/proc"), []byte("1"), 0); err != nil {
				return fmt.Errorf("--reset page-cache needs root on the server's own Linux machine (%w); elsewhere use --before-level with ssh or sudo", err)
			}
			continue
		}
		for _, address := range addresses(s.target, r) {
			if err := s.reset(ctx, m, address); err != nil {
				return fmt.Errorf("--reset %s: %s: %w", r.Kind, server.Name(address), err)
			}
		}
	}
	return nil
}

func (s *Sources) reset(ctx context.Context, m method, address string) error {
	for paths, began := m.paths, time.Now(); ; {
		reply, err := s.web.Do(ctx, time.Minute, m.verb, below(address, paths[0]), nil)
		missing := reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		case reply.OK() && m.cleared(reply.Body):
			return nil
		case missing && len(paths) > 1:
			paths = paths[1:]
		case missing:
			return fmt.Errorf("%s; %s", reply.Summary, m.remedy)
		case reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden || time.Since(began) >= min(resetLimit, s.target.HookTimeout):
			return fmt.Errorf("the cache was not cleared (%s); a server refuses while other requests are running", reply.Summary)
		default:
			sched.Sleep(ctx, 200*time.Millisecond)
		}
	}
}
