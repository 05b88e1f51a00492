package stream

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// writtenPerRequest names the headers that follow from each request's body and ID. No caller can set them.
var writtenPerRequest = map[string]bool{"Content-Length": true, "Transfer-Encoding": true, "X-Request-Id": true}

// checkHeader refuses a name or a value that cannot be sent. The value is left
// out of the error because it may be a secret.
func checkHeader(name string, values []string) error {
	valid := httpguts.ValidHeaderFieldName(name)
	for _, value := range values {
		valid = valid && httpguts.ValidHeaderFieldValue(value)
	}
	if !valid {
		return fmt.Errorf("header %q has a character that HTTP does not allow", name)
	}
	return nil
}

// withHeader returns a request's head with the given headers in place of any of
// the same names. With no headers, it returns head itself.
func withHeader(head []byte, header http.Header) ([]byte, error) {
	if len(header) == 0 {
		return head, nil
	}
	own := make(http.Header, len(header))
	for name, values := range header {
		if err := checkHeader(name, values); err != nil {
			return nil, err
		}
		name = http.CanonicalHeaderKey(name)
		own[name] = append(own[name], values...)
	}
	const usualSize = 128
	merged := bytes.NewBuffer(make([]byte, 0, len(head)+usualSize))
	for line := range bytes.Lines(head) {
		// The request line is never dropped, since it has a space before any colon.
		name, _, _ := strings.Cut(asString(line), ":")
		if _, replaced := own[name]; !replaced {
			merged.Write(line)
		}
	}
	if err := own.WriteSubset(merged, writtenPerRequest); err != nil {
		return nil, fmt.Errorf("writing headers: %w", err)
	}
	return merged.Bytes(), nil
}
