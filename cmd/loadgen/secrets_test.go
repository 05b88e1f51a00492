package main

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"

	"loadgen/internal/report"
	"loadgen/internal/testkit"
)

// everyOutput returns all that a run printed and saved, and its report in every format.
func everyOutput(t *testing.T, result testkit.Result) map[string]string {
	outputs := map[string]string{"terminal": result.Stdout + result.Stderr}
	testkit.Must(t, fs.WalkDir(os.DirFS(result.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			outputs[path] = testkit.Read(t, result.Dir, path)
		}
		return err
	}))
	for _, format := range report.RunFormats {
		outputs[string(format)] = loadgen(t, "report", result.Dir, "--format", string(format)).Exits(0).Stdout
	}
	return outputs
}

func TestSecretsReachOnlyTheirServer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "sk-hush-key")
	t.Setenv("TENANT", "hush-tenant")
	echo := func(w http.ResponseWriter, r seen) bool {
		secrets := fmt.Sprint(r.Header["Authorization"], r.Header["X-Tenant"], r.Header["X-Api-Key"], r.URL.RawQuery)
		return r.n == 1 && reply(w, http.StatusUnauthorized, secrets)
	}
	helper := serve(t, quick(), func(_ http.ResponseWriter, r seen) bool {
		if strings.Contains(fmt.Sprint(r.Header), "hush") {
			t.Errorf("another host got %v", r.Header)
		}
		return false
	})
	const hook = `echo $OPENAI_API_KEY $TENANT $LOADGEN_URL -H "X-Key: hush-typed1" ` +
		`-H 'Authorization: Basic hush-typed2' -u me:hush-typed3`
	const encodedLogin = "dXNlcjpodXNo" // This is "user:hush" in base64.
	for _, c := range []struct{ user, authorization string }{
		{"", "Bearer sk-hush-key"},
		{"user:hush-password@", "Basic " + encodedLogin},
	} {
		s := serve(t, quick(), echo)
		flags := short + "--concurrency 1 --requests 2 --keep-replies " +
			"--header-env X-Tenant=TENANT --header X-Api-Key:hush-header --metrics-url " + helper.URL
		url := "http://" + c.user + s.Listener.Addr().String() + "/v1?api_key=hush-query"
		result := measure(t, url, flags, "--before-level", hook).Exits(4).Says("REDACTED")
		outputs := everyOutput(t, result)
		outputs["dry run"] = measure(t, url, flags+" --reset vllm --dry-run").Exits(0).Stdout
		for name, text := range outputs {
			if i := strings.Index(text, "hush"); i >= 0 || strings.Contains(text, encodedLogin) {
				t.Errorf("%s holds a secret: %.60s", name, text[max(i, 0):])
			}
		}
		testkit.Contains(t, fmt.Sprint(s.seen()[0].Header), "hush-tenant", "hush-header", c.authorization)
	}
}

// hostile would be markup, a formula, a link or an escape code somewhere.
const hostile = "=cmd|<b id=x>bad</b> \x1b[31m ![a](//e.invalid/b) \"}\n# ]]>"

func hostileRun(t *testing.T) testkit.Result {
	s := serve(t, quick(), func(w http.ResponseWriter, r seen) bool {
		return r.n%2 == 1 && reply(w, http.StatusBadGateway, hostile)
	})
	name := strconv.Quote(hostile)
	scenario := testkit.Write(t, "hostile.yaml", fmt.Sprintf("name: %s\ntargets: [{name: %[1]s}, {name: plain}]", name))
	const flags = short + "--concurrency 1,2 --requests 2 --gate error_rate<=1%"
	return measure(t, s.URL, flags, "--label", "note"+hostile, "--label", "a b=1", scenario)
}

func TestOtherPeoplesTextStaysText(t *testing.T) {
	outputs := everyOutput(t, hostileRun(t).Exits(4))
	for name, text := range outputs {
		if strings.Contains(text, "\x1b") {
			t.Errorf("%s holds an escape code", name)
		}
	}
	markdown, _, _ := strings.Cut(outputs["md"], "## Run it again")
	for _, c := range []struct{ text, never string }{
		{outputs["html"], "<b id=x>"},
		{outputs["junit"], "<b id=x>"},
		{markdown, "<b"},
		{markdown, "![a]"},
		{markdown, "cmd|"},
		{markdown, "\n# ]]"},
		{outputs["csv"], "\n\"=cmd"},
		{outputs["requests-csv"], ",\"=cmd"},
		{outputs["openmetrics"], "\n# ]]"},
		{outputs["hlog"], "cmd|"},
	} {
		if _, rest, live := strings.Cut(c.text, c.never); live {
			t.Errorf("%q is live, before:\n%.400s", c.never, rest)
		}
	}
	testkit.Contains(t, outputs["html"], "&lt;b id=x&gt;bad")
	testkit.Contains(t, outputs["csv"], "\n\"'=cmd|")
}
