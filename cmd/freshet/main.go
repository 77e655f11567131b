// Command freshet is a streaming recommender: it learns from events in Kafka and
// keeps every user's list fresh in Redis. docs/commands.md describes its commands.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"example.com/freshet/internal/heap"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"example.com/freshet/config"
	"example.com/freshet/internal/publish"
	"example.com/freshet/internal/web"
	"example.com/freshet/internal/worker"
)

// version is set by the release build.
var version string

func main() {
	heap.Pace(heap.Command)
	logging.Disable() // go-redis would repeat on standard error what its errors say
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	err := newApp(os.Stdout, os.Stderr).root().ExecuteContext(ctx)
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "freshet:", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	os.Exit(1)
}

// app is what the commands share.
type app struct {
	*config.Config
	worker worker.Options
	lists  publish.Options
	http   web.Options

	// Results go to out, and all else to messages.
	out, messages io.Writer
	log           *zap.Logger
	json          bool
}

func newApp(out, messages io.Writer) *app {
	a := &app{
		Config: config.New(), worker: worker.DefaultOptions(), lists: publish.DefaultOptions(), http: web.DefaultOptions(),
		out: out, messages: messages,
	}
	a.bindWorker()
	return a
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "freshet",
		Short: "Freshet learns from events as they arrive in Kafka, and keeps every user's recommendations fresh in Redis.",
		Example: `  freshet demo                     # see it work, with nothing installed
  freshet evaluate events.csv      # how good would it be on your data?
  freshet replay events.csv        # learn from history and fill Redis
  freshet run                      # follow Kafka
  freshet recommend ada`,
		Version:       buildVersion(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		a.demoCommand(), a.runCommand(), a.sendCommand(), a.replayCommand(), a.evaluateCommand(),
		a.recommendCommand(), a.similarCommand(), a.predictCommand(), a.explainCommand(),
		a.statusCommand(), a.snapshotCommand(),
	)
	declareSwitches(root)
	root.SetFlagErrorFunc(explainFlagError)
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}
