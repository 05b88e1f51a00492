package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"loadgen/internal/scenario"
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

// methods holds every kind of reset but the page cache's, which is no request.
var methods = map[scenario.ResetKind]method{
	scenario.ResetVLLM: {
		verb:    http.MethodPost,
		paths:   []string{"/reset_prefix_cache"},
		cleared: vllmCleared,
		remedy:  devMode,
	},
	// This succeeds even if the connector has no reset, so only the proof shows what it cleared.
	scenario.ResetVLLMExternal: {
		verb:    http.MethodPost,
		paths:   []string{"/reset_prefix_cache?reset_external=true"},
		cleared: vllmCleared,
		remedy:  devMode,
	},
	scenario.ResetSGLang: {
		verb:    http.MethodPost,
		paths:   []string{"/flush_cache"},
		cleared: func(body string) bool { return strings.HasPrefix(body, "Cache flushed") },
		remedy:  "check that this is an SGLang server",
	},
	scenario.ResetLMCache: {
		verb:    http.MethodPost,
		paths:   []string{"/cache/clear", "/clear-cache"},
		cleared: lmcacheCleared,
		remedy:  "give the --http-port of lmcache server",
	},
	scenario.ResetLMCacheInProcess: {
		verb:    http.MethodDelete,
		paths:   []string{"/cache/clear?locations=LocalCPUBackend"},
		cleared: lmcacheCleared,
		remedy:  "turn on LMCache's internal API server, and give each worker's port",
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
	u.Path += path
	u.RawQuery = strings.Trim(u.RawQuery+"&"+query, "&")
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
			lines = append(lines, m.verb+" "+SafeAddress(address)+m.paths[0])
		}
	}
	return lines
}

// Reset clears the caches that the target names, in order.
func (s *Servers) Reset(ctx context.Context) error {
	for _, r := range s.settings.Resets {
		m, remote := methods[r.Kind]
		if !remote {
			if err := dropPageCache(dropCaches); err != nil {
				return err
			}
			continue
		}
		for _, address := range addresses(s.settings, r) {
			if err := s.reset(ctx, m, address); err != nil {
				return fmt.Errorf("--reset %s: %s: %w", r.Kind, SafeAddress(address), err)
			}
		}
	}
	return nil
}

// BeyondPageCacheReset returns the hosts that are other machines, if the target resets this one's page cache.
func BeyondPageCacheReset(ctx context.Context, t *scenario.Target) (hosts []string) {
	if !slices.ContainsFunc(t.Resets, func(r scenario.Reset) bool { return r.Kind == scenario.ResetPageCache }) {
		return nil
	}
	for _, e := range t.URLs {
		if u, err := url.Parse(e.At("")); err == nil && isElsewhere(ctx, u.Hostname()) {
			hosts = append(hosts, u.Hostname())
		}
	}
	return slices.Compact(hosts)
}

// isElsewhere reports whether a host is known to have none of this machine's addresses.
func isElsewhere(ctx context.Context, host string) bool {
	own, ownErr := net.InterfaceAddrs()
	ips, err := net.DefaultResolver.LookupIP(ctx, "ip", host)
	return ownErr == nil && err == nil && !slices.ContainsFunc(ips, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(own, func(address net.Addr) bool {
			subnet, isIP := address.(*net.IPNet)
			return isIP && subnet.IP.Equal(ip)
		})
	})
}

func dropPageCache(control string) error {
	syscall.Sync() // a dirty page cannot be dropped
	if err := os.WriteFile(control, []byte("1"), 0); err != nil {
		return fmt.Errorf("--reset page-cache needs root on the server's own Linux machine (%w); "+
			"elsewhere use --before-level with ssh or sudo", err)
	}
	return nil
}

func (s *Servers) reset(ctx context.Context, m method, address string) error {
	paths := m.paths
	deadline := time.Now().Add(min(resetLimit, s.settings.HookTimeout))
	for {
		reply, err := s.Web.Do(ctx, time.Minute, m.verb, below(address, paths[0]), nil)
		missing := reply.Status == http.StatusNotFound || reply.Status == http.StatusMethodNotAllowed
		denied := reply.Status == http.StatusUnauthorized || reply.Status == http.StatusForbidden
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
		case denied || !time.Now().Before(deadline):
			return fmt.Errorf("the cache was not cleared (%s); a server refuses while other requests are running",
				reply.Summary)
		default:
			sched.Sleep(ctx, 200*time.Millisecond)
		}
	}
}
