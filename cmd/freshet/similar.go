package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

func (a *app) similarCommand() *cobra.Command {
	q := &query{app: a}
	cmd := &cobra.Command{
		Use:   "similar ITEM",
		Short: "Show the items most like this one",
		Example: `  freshet similar dune
  freshet similar 50 -n 5 --log ratings.csv --items films.csv`,
		Args: arguments(1, 1),
	}
	q.countFlag(cmd)
	return q.command(cmd, q.similar)
}

func (q *query) similar(ctx context.Context, args []string) error {
	item := args[0]
	list, ok, err := q.stored(func(reader *snapshot.Reader) (snapshot.List, error) { return reader.Similar(ctx, item) })
	if err != nil {
		return err
	}
	result := listed{List: list}
	if !ok {
		engine, err := q.engine(ctx, rebuild.OnlyItems)
		if err != nil {
			return err
		}
		items, known := engine.Similar(item, cmp.Or(q.count, q.ListSize))
		if !known {
			return fmt.Errorf("%w %q: it has had no event and is not in the catalogue", online.ErrUnknownItem, item)
		}
		result = newListed(engine, items, false)
	}
	return q.print(result, result.describe)
}
