package server

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"loadgen/internal/scenario"
	"loadgen/internal/support/exit"
	"loadgen/internal/support/textfile"
)

// headerOf returns the headers for a target's servers, with secrets from the environment filled in.
func headerOf(t *scenario.Target) (http.Header, error) {
	header := http.Header{}
	for name, value := range t.Route.Headers {
		header.Set(name, value)
	}
	if t.Priority != 0 && t.Route.PriorityHeader != "" {
		header.Set(t.Route.PriorityHeader, strconv.Itoa(t.Priority))
	}
	// A password in a URL beats a key that merely happens to be in the environment.
	hasPassword := slices.ContainsFunc(t.URLs, scenario.Endpoint.HasUser)
	if t.APIKeyEnv != "" || (os.Getenv(t.KeyVariable()) != "" && !hasPassword) {
		key, err := secretFrom(t.KeyVariable(), "api_key_env")
		if err != nil {
			return nil, err
		}
		header.Set("Authorization", "Bearer "+key)
		if t.SendsKeyHeader() {
			header.Set(t.Route.KeyHeader, key)
		}
	}
	for name, value := range t.Headers {
		header.Set(name, value)
	}
	for name, variable := range t.HeaderEnv {
		value, err := secretFrom(variable, "header_env")
		if err != nil {
			return nil, err
		}
		header.Set(name, value)
	}
	return header, nil
}

func secretFrom(variable string, namedBy scenario.Key) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if value == "" || !httpguts.ValidHeaderFieldValue(value) {
		return "", exit.Errorf(exit.BadInput,
			"%s: the variable %s is unset, empty or has a line break; export it first", namedBy.Flag(), variable)
	}
	return value, nil
}

// tlsOf returns how to check a target's certificate.
func tlsOf(t *scenario.Target) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: t.Insecure, NextProtos: []string{alpnHTTP1}}
	if t.CACert == "" {
		return config, nil
	}
	pem, err := textfile.Read(t.CACert, 4<<20)
	if err != nil {
		return nil, exit.Errorf(exit.BadInput, "--ca-cert: %w", err)
	}
	config.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		config.RootCAs = x509.NewCertPool()
	}
	if !config.RootCAs.AppendCertsFromPEM(pem) {
		return nil, exit.Errorf(exit.BadInput, "--ca-cert: %s holds no PEM certificate", t.CACert)
	}
	return config, nil
}
