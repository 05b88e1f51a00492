package sched

import "time"

// A Sluice is a Turnstile for work that is itself urgent. It goes by the clock, and
// lets a short burst through whole. Only a long one has to give way to the readers.
type Sluice struct {
	turnstile *Turnstile
	// The turnstile's lock guards these. A burst goes on if more work comes before quietAt.
	quietAt, closesAt time.Time
}

const (
	// firstStretch is less than any step of a batch that is large enough to end in so long a burst.
	firstStretch = 8 * time.Millisecond
	laterStretch = 2 * time.Millisecond
	// With more readers than crowd, reading alone takes most of a step, and every stretch is crowdedStretch.
	crowd          = 512
	crowdedStretch = 500 * time.Microsecond
)

// Sluice returns one that shares the Turnstile's pipe, and ends with it.
func (t *Turnstile) Sluice() *Sluice { return &Sluice{turnstile: t} }

// Admit is called before work that will take about cost, while there are so many readers.
func (s *Sluice) Admit(cost time.Duration, readers int) {
	s.turnstile.mu.Lock()
	defer s.turnstile.mu.Unlock()
	now := time.Now()
	first, later := firstStretch, laterStretch
	if readers > crowd {
		first, later = crowdedStretch, crowdedStretch
	}
	if s.mustWait(now, first) {
		s.turnstile.pass()
		now = time.Now()
		s.closesAt = now.Add(later)
	}
	s.expect(now, cost)
}

func (s *Sluice) mustWait(now time.Time, first time.Duration) bool {
	if now.After(s.quietAt) {
		s.closesAt = now.Add(first)
	}
	return now.After(s.closesAt)
}

func (s *Sluice) expect(now time.Time, cost time.Duration) {
	const slack = 500 * time.Microsecond
	s.quietAt = now.Add(4*cost + slack)
}
