package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
)

func (a *app) predictCommand() *cobra.Command {
	q := &query{app: a}
	return q.command(&cobra.Command{
		Use:   "predict USER ITEM",
		Short: "Predict the rating that a user would give an item",
		Example: `  freshet predict ada dune
  freshet predict User1 Item2 --log ratings.csv --model slope-one --textbook`,
		Args: arguments(2, 2),
	}, q.predict)
}

func (q *query) predict(ctx context.Context, args []string) error {
	user, item := args[0], args[1]
	engine, err := q.engine(ctx, rebuild.OneUser(user))
	if err != nil {
		return err
	}
	predictions, err := engine.Predict(user, item)
	if err != nil {
		return err
	}
	r := predictions[0]
	return q.print(struct {
		online.Prediction
		Fallback bool `json:"fallback"`
	}{r, !r.KnownUser || !r.KnownItem}, func(p page) {
		p.line("%.4f", r.Rating)
		if !r.KnownUser {
			p.line("User %s is unknown, so this is a fallback.", shown(user))
		}
		if !r.KnownItem {
			p.line("Item %s is unknown, so this is a fallback.", shown(item))
		}
	})
}
