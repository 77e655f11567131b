package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/freshet/config"
	"example.com/freshet/internal/rebuild"
	"example.com/freshet/internal/report"
	"example.com/freshet/internal/worker"
	"example.com/freshet/online"
	"example.com/freshet/snapshot/checkpoint"
)

type snapshots struct {
	*app
	generation int
	force      bool
}

func (a *app) snapshotCommand() *cobra.Command {
	s := &snapshots{app: a}
	parent := &cobra.Command{
		Use: "snapshot", Short: "List, switch, export and import the stored models",
		Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	add := func(use, short, example string, args int, run func(context.Context, *rebuild.Namespace, []string) error, groups ...config.Group) *cobra.Command {
		cmd := &cobra.Command{Use: use, Short: short, Example: "  freshet snapshot " + example, Args: arguments(args, args)}
		a.jsonFlag(cmd)
		parent.AddCommand(a.command(cmd, a.withRedis(run), append(groups, config.Redis)...))
		return cmd
	}
	add("list", "List the stored generations", "list", 0, s.list)
	add("rollback", "Go back to the generation that the live one replaced", "rollback", 0, s.rollback, config.Model)
	add("promote GENERATION", "Make a stored generation the live one", "promote 3", 1, s.promoteStored, config.Model).
		Flags().BoolVar(&s.force, "force", false, "promote a model with under half the live one's users")
	export := add("export FILE", "Write a model to a file, or to standard output (-)", "export backup.freshet", 1, s.export)
	add("import FILE", "Store an exported model and make it the live one", "import backup.freshet", 1, s.importFile, config.Model)
	vectors := add("vectors FOLDER", "Write items.csv and users.csv of vectors, for NumPy or pandas", "vectors out/", 1, s.vectors)
	for _, cmd := range []*cobra.Command{export, vectors} {
		cmd.Flags().IntVar(&s.generation, "generation", checkpoint.Live, "take generation `N` instead of the live one")
	}
	return parent
}

func (s *snapshots) list(ctx context.Context, ns *rebuild.Namespace, _ []string) error {
	generations, err := ns.Generations(ctx)
	if err != nil {
		return err
	}
	return s.print(map[string]any{"generations": append([]checkpoint.Generation{}, generations...)}, func(p page) {
		p.line("generation\tmodel\tevents\tusers\titems\tsize\tcreated\tsource")
		for _, g := range generations {
			name := strconv.Itoa(g.ID)
			if g.Live {
				name += " (live)"
			}
			p.line("%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", name, shown(g.Settings["model"]), count(g.Counts.Events), count(g.Users),
				count(g.Items), size(g.UserBytes+g.ItemBytes), moment(g.Created), shown(g.Source))
		}
	})
}

func (s *snapshots) loadLive(ctx context.Context, ns *rebuild.Namespace) func() (*online.Engine, error) {
	return func() (*online.Engine, error) { return ns.Load(ctx, checkpoint.Live, s.Model, rebuild.Everything) }
}

func (s *snapshots) rollback(ctx context.Context, ns *rebuild.Namespace, _ []string) error {
	id, err := ns.Rollback(ctx)
	if err != nil {
		return err
	}
	result := promotion{Generation: id, Promoted: true}
	err = s.writeLists(ctx, ns, &result, s.loadLive(ctx, ns))
	return errors.Join(s.print(result, result.describe), err)
}

func (s *snapshots) promoteStored(ctx context.Context, ns *rebuild.Namespace, args []string) error {
	id, err := strconv.Atoi(args[0])
	if err != nil {
		return fmt.Errorf("%q is not a generation's number; see `freshet snapshot list`", args[0])
	}
	return s.makeLive(ctx, ns, id, s.force, s.loadLive(ctx, ns))
}

func (s *snapshots) makeLive(ctx context.Context, ns *rebuild.Namespace, id int, force bool, live func() (*online.Engine, error)) error {
	result := promotion{Generation: id}
	err := s.promote(ctx, ns, &result, force, live)
	if !result.Promoted {
		return err
	}
	return errors.Join(s.print(result, result.describe), err)
}

func (s *snapshots) export(ctx context.Context, ns *rebuild.Namespace, args []string) error {
	view, err := ns.View(ctx, s.generation)
	if err != nil {
		return err
	}
	if args[0] == "-" {
		return view.Export(ctx, s.out, worker.ScratchEngine)
	}
	file, err := createFile(args[0], 0o600) // it holds every user's history
	if err != nil {
		return err
	}
	if err := file.fill(func(w io.Writer) error { return view.Export(ctx, w, worker.ScratchEngine) }); err != nil {
		return err
	}
	return s.print(view.Generation, func(p page) {
		p.line("Wrote generation %d (%s events, %s users) to %s.", view.ID, count(view.Counts.Events), count(view.Users), args[0])
	})
}

func (s *snapshots) importFile(ctx context.Context, ns *rebuild.Namespace, args []string) (err error) {
	file := os.Stdin
	if args[0] != "-" {
		if file, err = os.Open(args[0]); err != nil {
			return err
		}
		defer closeQuietly(file)
	}
	id, err := ns.Import(ctx, file, "import "+args[0])
	if err != nil {
		return fmt.Errorf("import %s: %w", args[0], err)
	}
	// A model that this release cannot run must not reach the workers.
	if _, err := ns.Load(ctx, id, s.Model, rebuild.OnlyItems); err != nil {
		return fmt.Errorf("generation %d is stored but not promoted: %w", id, err)
	}
	return s.makeLive(ctx, ns, id, true, s.loadLive(ctx, ns))
}

func (s *snapshots) vectors(ctx context.Context, ns *rebuild.Namespace, args []string) error {
	engine, err := ns.Load(ctx, s.generation, s.Model, rebuild.Everything)
	if err != nil {
		return err
	}
	if _, ok := engine.Model().(online.Scanner); !ok {
		return fmt.Errorf("model %s has no vectors; replay with a factor model, such as --model svdpp", engine.Options().Model)
	}
	if err := os.MkdirAll(args[0], 0o750); err != nil {
		return err
	}
	rows := map[string]int{}
	for name, write := range map[string]func(io.Writer, *online.Engine) (int, error){"items": report.ItemVectors, "users": report.UserVectors} {
		file, err := createFile(filepath.Join(args[0], name+".csv"), 0o600)
		if err != nil {
			return err
		}
		if err := file.fill(func(w io.Writer) (err error) {
			rows[name], err = write(w, engine)
			return err
		}); err != nil {
			return err
		}
	}
	return s.print(rows, func(p page) {
		p.line("Wrote the vectors of %s items and %s users to %s.", count(rows["items"]), count(rows["users"]), args[0])
	})
}
