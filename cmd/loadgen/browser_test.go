package main

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"loadgen/internal/testkit"
)

func openBrowser(t *testing.T, path string) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.WindowSize(1200, 900),
		chromedp.Flag("disable-component-update", true), chromedp.StartTimeout(2*time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopBrowser := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
	})
	return ctx
}

// pages writes reports, and maps the folder of each to the fewest charts that it must have.
func pages(t *testing.T) map[string]int {
	s := serve(t, tiered(1e8), nil)
	history := t.TempDir()
	flags := waves + "--repeats 2 --slo ttft=1s --device sim0 --scrape-interval 5ms --reset lmcache=" + s.URL
	for _, night := range []string{"a", "b"} {
		measure(t, s.URL, flags, "--node-exporter", s.URL, "--out", filepath.Join(history, night)).Exits(0)
	}
	comparison, trend := t.TempDir(), t.TempDir()
	loadgen(t, "compare", filepath.Join(history, "a"), filepath.Join(history, "b"), "--out", comparison).Exits(0)
	loadgen(t, "trend", history, "--out", trend).Exits(0)
	down := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		return r.n > 0 && reply(w, http.StatusBadGateway, "down")
	})
	hostileText := hostileRun(t)
	singleLevel := measure(t, s.URL, short+"--concurrency 2").Exits(0)
	allFailed := measure(t, down.URL, short).Exits(4)
	return map[string]int{
		filepath.Join(history, "a"): 8,
		comparison:                  8,
		trend:                       4,
		hostileText.Dir:             4,
		singleLevel.Dir:             2,
		allFailed.Dir:               1,
	}
}

// inspectPage opens every fold and touches every chart. It counts the charts, the injected elements, the
// pixels by which the page is ever too wide, the charts that show no value, the ticks
// of a horizontal axis that run into the one to their right, and the first answers or causes that lie below the chart.
const inspectPage = `(() => {
	document.querySelectorAll("details").forEach(fold => fold.open = true)
	const page = document.documentElement
	const charts = [...document.querySelectorAll("figure")]
	let overflow = page.scrollWidth - page.clientWidth
	const mute = charts.filter(chart => {
		const target = [...chart.querySelectorAll("[data-tip]")].at(-1)
		target?.focus()
		overflow = Math.max(overflow, page.scrollWidth - page.clientWidth)
		return !target || getComputedStyle(target, "::after").content == "none"
	})
	const crowded = [...document.querySelectorAll(".across span + span")].filter(tick =>
		tick.getBoundingClientRect().right > tick.previousSibling.getBoundingClientRect().left)
	const lead = document.querySelector(".first figure")?.getBoundingClientRect().top ?? Infinity
	const buried = [...document.querySelectorAll(".words h2 + p")].filter(p => p.getBoundingClientRect().top > lead)
	return [charts.length, document.querySelectorAll("#x, script").length, overflow, mute.length, crowded.length,
		buried.length]
})()`

func TestPagesWorkOfflineOnAPhone(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("skipped: it needs chromium on PATH")
	}
	all := pages(t) // before the browser takes the CPU
	ctx := openBrowser(t, chromium)
	var mu sync.Mutex
	var requests, problems []string
	testkit.Must(t, chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			requests = append(requests, e.Request.URL)
		case *log.EventEntryAdded:
			problems = append(problems, e.Entry.Text)
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled:
			problems = append(problems, "a script ran")
		}
	}))
	testkit.Must(t, chromedp.Do(ctx, chromedp.EmulateViewport(390, 800)))
	// A page shows what has the focus only while it has the focus itself.
	focused := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	_, err = chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, focused)
	testkit.Must(t, err)
	for dir, fewest := range all {
		url := "file://" + filepath.Join(dir, "report.html")
		testkit.Must(t, chromedp.Do(ctx, chromedp.Navigate(url)))
		found, err := chromedp.Run(ctx, chromedp.Evaluate[[]int](inspectPage))
		testkit.Must(t, err)
		mu.Lock()
		charts, injected, overflow := found[0], found[1], found[2]
		if mute, crowded := found[3], found[4]; mute > 0 || crowded > 0 {
			t.Errorf("%s: %d charts show no value when touched, and %d ticks overlap", dir, mute, crowded)
		}
		if found[5] > 0 {
			t.Errorf("%s: the answer or its cause lies below the first chart", dir)
		}
		if charts < fewest || injected > 0 || overflow > 0 || len(problems) > 0 {
			t.Errorf("%s: %d charts (want %d), %d injected elements, %d pixels too wide, problems %q",
				dir, charts, fewest, injected, overflow, problems)
		}
		equal(t, "requests", requests, url)
		requests, problems = nil, nil
		mu.Unlock()
	}
}
