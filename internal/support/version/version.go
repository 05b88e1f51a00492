// Package version names the build.
package version

import "runtime/debug"

// commit is set by the Makefile, for builds that Go does not stamp itself.
var commit string

// String returns the commit that the binary was built from, or "unknown".
func String() string {
	if commit != "" {
		return commit
	}
	revision, dirty := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				revision = s.Value[:min(len(s.Value), 12)]
			case s.Key == "vcs.modified" && s.Value == "true":
				dirty = "-dirty"
			}
		}
	}
	return revision + dirty
}
