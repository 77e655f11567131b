package main

import (
	"context"
	"fmt"
	"strings"

	"example.com/freshet/internal/rebuild"
	"example.com/freshet/online"
)

// promotion says how far a generation has come on its way to the readers.
type promotion struct {
	Generation int  `json:"generation,omitempty"`
	Promoted   bool `json:"promoted"`
	// Lists is "written", or "left to the workers", once either is so.
	Lists string `json:"lists,omitempty"`
}

func (r promotion) describe(p page) {
	if !r.Promoted {
		p.line("generation\t%d, kept but not promoted", r.Generation)
		return
	}
	p.line("generation\t%d, now live", r.Generation)
	if r.Lists != "" {
		p.line("lists\t%s", r.Lists)
	}
}

// promote makes r's generation the live one. live gives its engine, if the lists have to be written.
func (a *app) promote(ctx context.Context, ns *rebuild.Namespace, r *promotion, force bool, live func() (*online.Engine, error)) error {
	changed, err := ns.MakeLive(ctx, r.Generation, force)
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		a.warn("the live model's settings have changed; running workers follow, but start them with " + strings.Join(changed, " ") + " from now on")
	}
	r.Promoted = true
	return a.writeLists(ctx, ns, r, live)
}

func (a *app) writeLists(ctx context.Context, ns *rebuild.Namespace, r *promotion, live func() (*online.Engine, error)) error {
	stop := a.showProgress("writing the lists", unknownProgress)
	written, err := ns.Publish(ctx, a.listOptions(), live)
	stop()
	if err != nil {
		return fmt.Errorf("generation %d is live, but not all of its lists are written (%w); `freshet snapshot promote %d` or a worker writes them",
			r.Generation, err, r.Generation)
	}
	if r.Lists = "left to the workers"; written {
		r.Lists = "written"
	}
	return nil
}
