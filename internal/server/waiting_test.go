package server

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"
)

func TestAClosedPortIsSuspectOnlyIfItStaysClosed(t *testing.T) {
	refused := notReadyError{fmt.Errorf("cannot reach it: %w", syscall.ECONNREFUSED)}
	for _, c := range []struct {
		err     error
		isFirst bool
		ends    string
	}{
		{refused, true, "to start"},
		{refused, false, "give that in --url"},
		{notReadyError{errors.New("HTTP 503")}, true, "HTTP 503"},
	} {
		if got := new(prober).waitingLine(c.err, c.isFirst); !strings.HasSuffix(got, c.ends) {
			t.Errorf("%v, first %t: got %q, want it to end in %q", c.err, c.isFirst, got, c.ends)
		}
	}
}
