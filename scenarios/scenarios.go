// Package scenarios holds the built-in scenarios.
package scenarios

import "embed"

// Files has one NAME.yaml for each built-in scenario, and the files they name.
//
//go:embed *.yaml samples
var Files embed.FS
