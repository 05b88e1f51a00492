package scenario

import "slices"

// WantsControl reports whether each target is to be measured on work that touches no cache.
// Unless --control says, it is if storage is being compared, with another target or another run.
func (s *Scenario) WantsControl() bool {
	if s.Control != nil {
		return *s.Control
	}
	isCompared := len(s.written) > 1 || s.Baseline != "" && s.Target(s.Baseline) == nil
	return isCompared && slices.ContainsFunc(s.WithClasses(), (*Target).ExpectsLoads)
}

// ExpectsLoads reports whether the target's hits are declared to come from outside the GPU.
func (t *Target) ExpectsLoads() bool { return t.Expect == ExpectExternal || t.Expect == ExpectDisk }
