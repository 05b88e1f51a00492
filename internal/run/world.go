package run

import (
	"context"

	"loadgen/internal/collect"
	"loadgen/internal/run/hook"
	"loadgen/internal/rundir"
	"loadgen/internal/scenario"
	"loadgen/internal/server"
	"loadgen/internal/source"
	"loadgen/internal/support/console"
	"loadgen/internal/support/safe"
	"loadgen/pkg/workload"
)

// A world is all that a run touches beside its files. Tests replace it with fakes,
// and so run in virtual time.
type world struct {
	servers     func(t *scenario.Target, con *console.Console) (servers, error)
	shell       func(log string, secrets *safe.Secrets) shell
	watchClient func() (stop func() rundir.ClientHealth, err error)
}

var realWorld = world{
	servers: func(t *scenario.Target, con *console.Console) (servers, error) {
		s, err := server.New(t, con)
		return realServers{s, t}, err
	},
	shell: func(log string, secrets *safe.Secrets) shell {
		return realShell{&hook.Runner{Log: log, Secrets: secrets}}
	},
	watchClient: collect.WatchClient,
}

// servers are the instances of one target. See server.Servers.
type servers interface {
	source.Server
	Prefer(models []string)
	Answers(ctx context.Context, index int) bool
	Describe(ctx context.Context, index int) (rundir.Server, error)
	Ready(ctx context.Context, index int) (rundir.Server, error)
	ReadConfig(ctx context.Context, servers []rundir.Server)
	FindCollectors(ctx context.Context) (collectors, error)
	Reset(ctx context.Context) error
	Connect(ctx context.Context, index, connections int) error
	Senders() []workload.Sender
	Close()
}

// collectors gather one target's evidence. See collect.Collectors.
type collectors interface {
	IsEmpty() bool
	Watch(ctx context.Context) (stop func(sent rundir.Sample) *rundir.Evidence)
	WatchWrites(ctx context.Context) (stop func() *rundir.Stored)
	Unknown() []string
	Busy(ctx context.Context) (requests float64, known bool)
	Settle(ctx context.Context) (byMetrics bool, err error)
}

// A shell runs the user's commands. See hook.Runner.
type shell interface {
	Run(ctx context.Context, c hook.Command) error
	Serve(owner string, commands []hook.Command, exited func(error)) (processes, error)
	StopOrphans(owner string, count int) error
	StopOrphanHooks(run string) error
	LastLines() string
	Close()
}

// processes are those that --serve has started. See hook.Servers.
type processes interface {
	Stranger(port int) (description string, found bool)
	Stop() error
}

type realServers struct {
	*server.Servers
	settings *scenario.Target
}

func (s realServers) FindCollectors(ctx context.Context) (collectors, error) {
	return collect.Find(ctx, s.settings, s.Web)
}

type realShell struct{ *hook.Runner }

func (s realShell) Serve(owner string, commands []hook.Command, exited func(error)) (processes, error) {
	return s.Runner.Serve(owner, commands, exited)
}
