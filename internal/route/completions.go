package route

var completions = &Route{
	Name:         "completions",
	Path:         "/completions",
	BenchBackend: "openai",
	AskForUsage:  streamOptions,
}
