package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/freshet/internal/sample"
	"example.com/freshet/online"
	"example.com/freshet/snapshot"
)

// tourLength is how much of a list the demo shows.
const tourLength = 5

// tour shows a user's list as Redis holds it, and how clicks change it.
func (d *demo) tour(ctx context.Context) error {
	engine, _ := d.worker.Engine()
	history, known := engine.History(d.user)
	if !known {
		d.say("\nThe log's last user has been forgotten, so there is no list to show.")
		return nil
	}
	var had []string
	for _, h := range history[:min(len(history), 3)] {
		had = append(had, d.name(h.Item))
	}
	list, err := d.listAfter(ctx, time.Time{}, history[0].Item)
	if err != nil {
		return err
	}
	d.say("\n%s has lately had %s.\nThe list in Redis, at %s:", shown(d.user), strings.Join(had, ", "), shown(d.Redis.Namespace+":top:"+d.user))
	if d.showList(list); len(list.Items) == 0 {
		return nil
	}
	if err := d.click(ctx, list.Items[0].ID); err != nil || d.sample == nil {
		return err
	}
	return d.click(ctx, d.newTaste(engine)...)
}

// newTaste picks a few films of the genre that the user has had least of.
func (d *demo) newTaste(engine *online.Engine) (ids []string) {
	films, had := d.sample.Films(), map[string]int{}
	films = slices.DeleteFunc(films, func(film sample.Film) bool {
		_, met, _ := engine.Standing(d.user, film.ID)
		if met {
			had[film.Genre]++
		}
		return met
	})
	slices.SortStableFunc(films, func(a, b sample.Film) int { return cmp.Compare(had[a.Genre], had[b.Genre]) })
	for _, film := range films[:6] {
		ids = append(ids, film.ID)
	}
	return ids
}

// click sends clicks through Kafka, and shows the list once Redis reflects them.
func (d *demo) click(ctx context.Context, items ...string) error {
	engine, _ := d.worker.Engine()
	var names []string
	var events []online.Event
	for _, item := range items {
		// The log's own time keeps its trends alive.
		names, events = append(names, d.name(item)), append(events, online.Event{User: d.user, Item: item, Time: engine.StreamTime()})
	}
	started := time.Now()
	if err := d.sender.send(ctx, events); err != nil {
		return err
	}
	list, err := d.listAfter(ctx, started, items[len(items)-1])
	if err != nil {
		return err
	}
	d.say("\n%s clicks %s.\n%.0f ms later, the list is:", shown(d.user), strings.Join(names, ", "), time.Since(started).Seconds()*1000)
	d.showList(list)
	return nil
}

// listAfter waits for a list that was written since a time, and reflects an event with the item.
func (d *demo) listAfter(ctx context.Context, since time.Time, item string) (list snapshot.List, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	engine, _ := d.worker.Engine()
	err = await(ctx, time.Millisecond, func() (bool, error) {
		// In this order: once all is learned and then nothing is due, Redis has the final list.
		if taken, sent := d.records(); taken < sent || d.worker.Stats().Lists.Backlog > 0 {
			return false, nil
		}
		_, met, had := engine.Standing(d.user, item)
		if list, err = d.reader.Top(ctx, d.user); err != nil && !errors.Is(err, snapshot.ErrNoList) {
			return false, err
		}
		stale := had && slices.ContainsFunc(list.Items, func(i snapshot.Item) bool { return i.ID == item })
		return err == nil && !list.Fallback && met && !stale && list.Updated >= since.UnixMilli(), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the list of %s was not written within a minute; does --weight ignore clicks?", shown(d.user))
	}
	return list, err
}

func (d *demo) showList(list snapshot.List) {
	if len(list.Items) == 0 {
		d.say("  (empty: the user has had every item)")
	}
	for i, item := range list.Items[:min(len(list.Items), tourLength)] {
		d.say("  %d. %s", i+1, d.name(item.ID))
	}
}

// name gives an item's title and first tag, as far as it has them.
func (d *demo) name(id string) string {
	engine, _ := d.worker.Engine()
	info, _ := engine.Item(id)
	name := cmp.Or(info.Title, id)
	if len(info.Tags) > 0 {
		name += " (" + info.Tags[0] + ")"
	}
	return shown(name)
}
