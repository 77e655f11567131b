package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"example.com/freshet/config"
	"example.com/freshet/online/models"
)

// action is a command's work, once its settings are loaded and checked.
type action func(ctx context.Context, args []string) error

// command gives cmd its action and the settings of some groups.
func (a *app) command(cmd *cobra.Command, run action, groups ...config.Group) *cobra.Command {
	groups = append(groups, config.General)
	cmd.Flags().SortFlags = false
	for _, group := range groups {
		cmd.Flags().AddFlagSet(a.Flags(group))
	}
	// A script may name the same servers to every command. Only demo refuses: it would not use them.
	if cmd.Name() != "demo" {
		cmd.Flags().AddFlagSet(a.Flags(config.Kafka))
		cmd.Flags().AddFlagSet(a.Flags(config.Redis))
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.Load(os.Getenv); err != nil {
			return err
		}
		if err := a.Validate(groups...); err != nil {
			return err
		}
		// When a log is learned, --threads bounds its reading and decoding too.
		if slices.Contains(groups, config.Passes) && a.Model.Threads < runtime.GOMAXPROCS(0) {
			runtime.GOMAXPROCS(a.Model.Threads)
		}
		a.log = a.newLogger()
		return run(cmd.Context(), args)
	}
	cmd.SetUsageFunc(func(cmd *cobra.Command) error {
		_, err := fmt.Fprint(cmd.OutOrStderr(), a.usage(cmd, groups))
		return err
	})
	// This fails only for a command without --model, or for all but the first with it.
	_ = cmd.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(models.Names(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// usage lists a command's own flags, and then its settings by group.
func (a *app) usage(cmd *cobra.Command, groups []config.Group) string {
	const width = 110
	own, settings := pflag.NewFlagSet("", pflag.ContinueOnError), a.Settings()
	own.SortFlags = false
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if settings.Lookup(f.Name) != f {
			own.AddFlag(f)
		}
	})
	var text strings.Builder
	fmt.Fprintf(&text, "Usage:\n  %s\n\nExamples:\n%s\n\nFlags:\n%s", cmd.UseLine(), cmd.Example, own.FlagUsagesWrapped(width))
	for _, group := range groups {
		fmt.Fprintf(&text, "\n%s settings:\n%s", group, a.Flags(group).FlagUsagesWrapped(width))
	}
	text.WriteString("\nEach setting also has a variable (FRESHET_LOG_LEVEL for --log-level) and a key in the --config file.\n")
	return text.String()
}

// declareSwitches tells each parent which of its commands' flags take no value.
// Otherwise, in `freshet --json status`, the command would count as the flag's value.
func declareSwitches(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		declareSwitches(cmd)
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if f.NoOptDefVal != "" && parent.Flags().Lookup(f.Name) == nil {
				parent.Flags().Bool(f.Name, false, "")
				parent.Flags().Lookup(f.Name).Hidden = true
			}
		})
	}
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		err = fmt.Errorf("%w; an id that starts with a dash goes last, after --", err)
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// arguments accepts from least to most arguments; a most below 0 is no limit.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("wrong number of arguments (%d); usage: %s", len(args), cmd.UseLine())
		}
		return nil
	}
}

func (a *app) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&a.json, "json", false, "print one JSON object")
}

func (a *app) newLogger() *zap.Logger {
	encoding := zap.NewProductionEncoderConfig()
	encoding.EncodeTime, encoding.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	encoder := zapcore.NewJSONEncoder(encoding)
	if a.LogFormat == "text" {
		encoding.EncodeLevel, encoding.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(encoding)
	}
	level, _ := zapcore.ParseLevel(a.LogLevel) // Validate has checked it
	return zap.New(zapcore.NewCore(encoder, zapcore.Lock(zapcore.AddSync(a.messages)), level))
}

func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		a.log.Warn(warning)
	}
}
