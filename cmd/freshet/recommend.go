package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

type recommend struct {
	query
	request online.Request
}

func (a *app) recommendCommand() *cobra.Command {
	r := &recommend{query: query{app: a}}
	cmd := &cobra.Command{
		Use:   "recommend {USER | --session ITEMS}",
		Short: "Show a user's list",
		Long: `Show the list that applications read from Redis. A request that the stored list cannot
answer is ranked from the latest checkpoint. An unknown user gets what is popular, marked as a fallback.`,
		Example: `  freshet recommend ada
  freshet recommend ada -n 5 --tag sci-fi --exclude-items dune,solaris
  freshet recommend --session dune,solaris
  freshet recommend 196 --log ratings.csv`,
		Args: arguments(0, 1),
	}
	r.countFlag(cmd)
	f := cmd.Flags()
	f.StringSliceVar(&r.request.Tags, "tag", nil, "list only items with one of these `TAGS`")
	f.StringSliceVar(&r.request.Exclude, "exclude-items", nil, "leave out these `ITEMS`")
	f.StringSliceVar(&r.request.Session, "session", nil, "rank for an anonymous visitor who has had these `ITEMS`, oldest first")
	return r.command(cmd, r.run)
}

func (r *recommend) run(ctx context.Context, args []string) error {
	request, part := r.request, rebuild.OnlyItems
	if len(args) == 1 {
		request.User, part = args[0], rebuild.OneUser(args[0])
	} else if len(request.Session) == 0 {
		return errors.New("name a user, or a visitor's items with --session")
	}
	if len(request.Tags)+len(request.Exclude)+len(request.Session) == 0 {
		list, ok, err := r.stored(func(reader *snapshot.Reader) (snapshot.List, error) { return reader.Top(ctx, request.User) })
		if err != nil {
			return err
		} else if ok {
			result := listed{List: list, Fallback: list.Fallback}
			return r.print(result, result.describe)
		}
	}
	engine, err := r.engine(ctx, part)
	if err != nil {
		return err
	}
	request.N = cmp.Or(r.count, r.ListSize)
	list := engine.Recommend(request)
	result := newListed(engine, list.Items, list.Fallback)
	return r.print(result, result.describe)
}
