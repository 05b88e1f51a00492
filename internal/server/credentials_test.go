package server

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loadgen/internal/scenario"
	"loadgen/internal/support/console"
	"loadgen/internal/support/exit"
)

func targetOf(t *testing.T, yaml string) *scenario.Target {
	t.Helper()
	s, err := scenario.Parse("test", []byte(yaml), scenario.NewFlags()).Resolve()
	if err != nil {
		t.Fatal(err)
	}
	return s.Targets[0]
}

func TestHeader(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "usual\n")
	t.Setenv("OTHER", "other")
	t.Setenv("EMPTY", "")
	const unusable = ": the variable EMPTY is unset, empty or has a line break; export it first"
	for yaml, want := range map[string]string{
		"model: m":                  "map[Authorization:[Bearer usual]]",
		"api_key_env: OTHER":        "map[Authorization:[Bearer other]]",
		"header: authorization:own": "map[Authorization:[own]]",
		"header_env: x-key=OTHER":   "map[Authorization:[Bearer usual] X-Key:[other]]",
		"url: me:pw@h":              "map[]",
		"api_key_env: EMPTY":        "--api-key-env" + unusable,
		"header_env: X=EMPTY":       "--header-env" + unusable,
	} {
		header, err := headerOf(targetOf(t, yaml))
		got := fmt.Sprint(header)
		if exit.CodeOf(err) == exit.BadInput {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %s (%v), want %s", yaml, got, err, want)
		}
	}
}

func TestPrivateCA(t *testing.T) {
	stub := httptest.NewTLSServer(http.NotFoundHandler())
	defer stub.Close()
	answers := func(certificate []byte) (bool, error) {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, certificate, 0o600); err != nil {
			t.Fatal(err)
		}
		servers, err := New(targetOf(t, fmt.Sprintf("url: %s\nca_cert: %s", stub.URL, path)), console.New(io.Discard))
		if err != nil {
			return false, err
		}
		defer servers.Close()
		return servers.Answers(t.Context(), 0), nil
	}
	if ok, err := answers(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: stub.Certificate().Raw})); !ok {
		t.Errorf("with the server's own certificate: got no answer (%v)", err)
	}
	_, err := answers([]byte("not a certificate"))
	if exit.CodeOf(err) != exit.BadInput || !strings.Contains(err.Error(), "holds no PEM certificate") {
		t.Errorf("with other text: got %v, want a mistake", err)
	}
	untrusting, err := New(targetOf(t, "url: "+stub.URL), console.New(io.Discard))
	if err != nil || untrusting.Answers(t.Context(), 0) {
		t.Errorf("without the certificate: got an answer or %v, want neither", err)
	}
}
