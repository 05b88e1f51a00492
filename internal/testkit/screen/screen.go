// Package screen is as much of a terminal as tests need in order to see what a person would.
package screen

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A Screen never scrolls, and takes every character to be one column wide. It is safe for concurrent use.
type Screen struct {
	t *testing.T

	mu            sync.Mutex
	columns, rows int
	lines         [][]rune
	row, column   int
	isUnwrapped   bool
}

// New returns an empty screen. It fails the test if it is sent a code that it does not know.
func New(t *testing.T, columns, rows int) *Screen {
	t.Helper()
	return &Screen{t: t, columns: columns, rows: rows, lines: [][]rune{nil}}
}

// Size is a console.Size.
func (s *Screen) Size() (columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.columns, s.rows
}

// Resize leaves the text as it is.
func (s *Screen) Resize(columns, rows int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.columns = columns
	s.rows = rows
}

var token = regexp.MustCompile(`(?s)\x1b\[[?0-9;]*[a-zA-Z]|.`)

// Write fails the test if it leaves the terminal in another mode, as a process that is killed then would.
func (s *Screen) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, next := range token.FindAllString(string(text), -1) {
		s.take(next)
	}
	if s.isUnwrapped {
		s.t.Errorf("wrapping is left off by %q", text)
	}
	return len(text), nil
}

func (s *Screen) take(token string) {
	code, isCode := strings.CutPrefix(token, "\x1b[")
	switch {
	case token == "\r":
		s.column = 0
	case token == "\n":
		s.newLine()
	case !isCode:
		s.put([]rune(token)[0])
	case code == "K":
		s.eraseRight()
	case code == "J":
		s.eraseRight()
		s.lines = s.lines[:s.row+1]
	case code == "?7l", code == "?7h":
		s.isUnwrapped = code == "?7l"
	default:
		up, err := strconv.Atoi(strings.TrimSuffix(code, "A"))
		if err != nil || up > s.row || up >= s.rows {
			s.t.Errorf("the screen cannot follow %q", token)
			return
		}
		s.row -= up
	}
}

func (s *Screen) newLine() {
	s.row++
	s.column = 0
	if s.row == len(s.lines) {
		s.lines = append(s.lines, nil)
	}
}

func (s *Screen) eraseRight() { s.lines[s.row] = s.lines[s.row][:s.column] }

func (s *Screen) put(letter rune) {
	if s.column >= s.columns {
		if s.isUnwrapped {
			s.t.Errorf("%q runs off the screen", string(s.lines[s.row]))
		}
		s.newLine()
	}
	if s.column == len(s.lines[s.row]) {
		s.lines[s.row] = append(s.lines[s.row], letter)
	}
	s.lines[s.row][s.column] = letter
	s.column++
}

// String returns all that can be seen, without the empty lines at its end.
func (s *Screen) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var text strings.Builder
	for _, line := range s.lines {
		text.WriteString(string(line) + "\n")
	}
	return strings.TrimRight(text.String(), "\n")
}

// Shows fails the test unless each of the texts can be seen.
func (s *Screen) Shows(texts ...string) {
	s.t.Helper()
	seen := s.String()
	for _, text := range texts {
		if !strings.Contains(seen, text) {
			s.t.Errorf("the screen lacks %q:\n%s", text, seen)
		}
	}
}

// Lacks fails the test if any of the texts can be seen.
func (s *Screen) Lacks(texts ...string) {
	s.t.Helper()
	seen := s.String()
	for _, text := range texts {
		if strings.Contains(seen, text) {
			s.t.Errorf("the screen has %q:\n%s", text, seen)
		}
	}
}

// Is fails the test unless the lines are all that can be seen.
func (s *Screen) Is(lines ...string) {
	s.t.Helper()
	if got, want := s.String(), strings.Join(lines, "\n"); got != want {
		s.t.Errorf("the screen is\n%s\nwant\n%s", got, want)
	}
}
