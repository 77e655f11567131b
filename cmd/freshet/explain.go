package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/freshet/internal/rebuild"
)

func (a *app) explainCommand() *cobra.Command {
	q := &query{app: a}
	return q.command(&cobra.Command{
		Use:   "explain USER ITEM",
		Short: "Show the terms that make an item's score for a user",
		Example: `  freshet explain ada dune
  freshet explain 196 50 --log ratings.csv --items films.csv`,
		Args: arguments(2, 2),
	}, q.explain)
}

func (q *query) explain(ctx context.Context, args []string) error {
	user, item := args[0], args[1]
	engine, err := q.engine(ctx, rebuild.OneUser(user))
	if err != nil {
		return err
	}
	x, err := engine.Explain(user, item)
	if err != nil {
		return err
	}
	return q.print(x, func(p page) {
		if x.Fallback {
			p.line("User %s is unknown, so this explains the fallback.", shown(user))
		}
		if x.Excluded != "" {
			p.line("The item is kept out of this user's list: %s.", x.Excluded)
		}
		for _, r := range x.Reasons {
			because := ""
			if r.Title != "" {
				because = "\tbecause you had " + shown(r.Title) + " (" + shown(r.Because) + ")"
			} else if r.Because != "" {
				because = "\tbecause you had " + shown(r.Because)
			}
			p.line("%+.4g\t%s%s", r.Value, shown(r.Part), because)
		}
	})
}
