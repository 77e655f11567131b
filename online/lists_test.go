package online_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"example.com/freshet/online"
	"example.com/freshet/online/modeltest"
)

func describe(item string, d online.Details) online.Event {
	return online.Event{Kind: online.ItemUpdate, Item: item, Details: &d}
}

func ids(items []online.Scored) (out []string) {
	for _, item := range items {
		out = append(out, item.ID)
	}
	return out
}

func listOf(e *online.Engine, user string, n int) []string {
	return ids(e.Recommend(online.Request{User: user, N: n}).Items)
}

func trainedToy(t *testing.T, change ...func(*online.Options)) *online.Engine {
	e := toyEngine(t, change...)
	e.Learn(modeltest.Catalog())
	e.Learn(modeltest.Stream(1, 1500))
	return e
}

func TestAClickedItemLeavesTheListUnlessItsTypeMayRepeat(t *testing.T) {
	e, user := trainedToy(t), modeltest.User(1)
	first := listOf(e, user, 5)[0]
	learn(e, online.Event{User: user, Item: first, Repeatable: true})
	if got := listOf(e, user, 5); !slices.Contains(got, first) {
		t.Errorf("after a repeatable event: got %v, want %s still there", got, first)
	}
	learn(e, click(user, first, 0))
	if got := listOf(e, user, 5); slices.Contains(got, first) || len(got) != 5 {
		t.Errorf("after a click: got %v, want 5 without %s", got, first)
	}
}

func TestFiltersStillGiveAFullList(t *testing.T) {
	e := toyEngine(t)
	learn(e, click("u", "had", 0), click("v", "a", 0), click("v", "b", 0), click("v", "c", 0),
		describe("b", online.Details{Tags: []string{"x"}}), describe("new", online.Details{Tags: []string{"y", "x"}}))
	for name, c := range map[string]struct {
		req  online.Request
		want []string
	}{
		"exclusions":  {online.Request{User: "u", N: 2, Exclude: []string{"a", "new", "unknown"}}, []string{"b", "c"}},
		"a tag":       {online.Request{User: "u", N: 9, Tags: []string{"x"}}, []string{"b", "new"}},
		"no such tag": {online.Request{User: "u", N: 9, Tags: []string{"z"}}, nil},
		"a fallback":  {online.Request{User: "w", N: 9, Tags: []string{"x"}, Exclude: []string{"new"}}, []string{"b"}},
	} {
		if got := slices.Sorted(slices.Values(ids(e.Recommend(c.req).Items))); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnItemEventChangesOnlyItsFieldsAndTheLatestWins(t *testing.T) {
	e := toyEngine(t)
	at := func(ev online.Event, time int64) online.Event { ev.Time = time; return ev }
	learn(e,
		at(describe("a", online.Details{Title: new("Dune"), Tags: []string{"b", "a", "b"}}), start),
		at(describe("a", online.Details{Available: new(true)}), start+5),
		at(describe("a", online.Details{Available: new(false)}), start+5),
		at(describe("a", online.Details{Available: new(true), Published: new(int64(7))}), start+4))
	got, _ := e.Item("a")
	if got.Title != "Dune" || !slices.Equal(got.Tags, []string{"a", "b"}) || !got.Unavailable || got.Published != 7 {
		t.Errorf("got %+v", got)
	}
}

func TestAnUnavailableItemLeavesPublishedListsAndComesBack(t *testing.T) {
	e := toyEngine(t)
	e.Follow(5)
	e.Learn(modeltest.Stream(1, 1500))
	lists := map[string][]string{}
	keep := func(user string, items []online.Scored, _ bool) { lists[user] = ids(items) }
	users := e.TakeStale(1000, nil)
	e.Lists(users, 5, keep)
	item, before := lists[users[0]][0], lists[users[0]]

	learn(e, describe(item, online.Details{Available: new(false)}))
	var holders []string
	for shard := range online.Shards {
		holders = e.Holders(shard, holders)
	}
	e.Strip(holders, keep)
	for user, list := range lists {
		if slices.Contains(list, item) || len(list) < 4 || slices.Contains(listOf(e, user, 50), item) {
			t.Fatalf("%s: got %v, want the rest of the list without %s", user, list, item)
		}
	}
	learn(e, describe(item, online.Details{Available: new(true)}))
	if withdrawals, returns := e.CatalogMoves(); withdrawals != 1 || returns != 1 {
		t.Errorf("got %d withdrawals and %d returns, want one of each", withdrawals, returns)
	}
	if got := listOf(e, users[0], 5); !slices.Equal(got, before) {
		t.Errorf("after its return: got %v, want %v", got, before)
	}
}

func TestCatalogOnlyAndMaxItemAge(t *testing.T) {
	e := toyEngine(t, func(o *online.Options) { o.CatalogOnly, o.MaxItemAge = true, 24*time.Hour })
	learn(e, describe("old", online.Details{}), describe("recent", online.Details{}), describe("unseen", online.Details{}),
		describe("reprint", online.Details{Published: new(int64(start))}), click("v", "old", start))
	e.Learn(steady(start, start+2*day))
	learn(e, click("v", "recent", start+2*day), click("v", "reprint", start+2*day), click("u", "postage", start+2*day))
	if got := slices.Sorted(slices.Values(listOf(e, "u", 9))); !slices.Equal(got, []string{"recent", "unseen"}) {
		t.Errorf("got %v, want recent and unseen", got)
	}
}

func TestANewItemWithTagsHasNeighborsAndABoundedChance(t *testing.T) {
	e := trainedToy(t)
	learn(e, describe("fresh", online.Details{Tags: []string{"group-1", "shelf-1"}}))
	similar, _ := e.Similar("fresh", 3)
	if got := slices.Sorted(slices.Values(ids(similar))); !slices.Equal(got, []string{"item-1", "item-29", "item-57"}) {
		t.Errorf("got %v, want the three items with the same tags", got)
	}
	shown := 0
	for i := range 400 {
		user := fmt.Sprint("reader", i)
		learn(e, click(user, "item-1", 0))
		list := e.Recommend(online.Request{User: user, N: 10}).Items
		modeltest.CheckList(t, e, user, list)
		if slices.Contains(ids(list), "fresh") {
			shown++
		}
	}
	if shown < 40 || shown > 130 {
		t.Errorf("got it in %d of 400 lists, want about a quarter", shown)
	}
}

func TestVarietySpreadsAListOverTags(t *testing.T) {
	distinct := func(variety float64) (n int) {
		e := trainedToy(t, func(o *online.Options) { o.Variety = variety })
		for user := range e.Users() {
			tags := map[string]bool{}
			list := e.Recommend(online.Request{User: user, N: 4}).Items
			modeltest.CheckList(t, e, user, list)
			for _, item := range list {
				info, _ := e.Item(item.ID)
				tags[info.Tags[0]], tags[info.Tags[1]] = true, true
			}
			n += len(tags)
		}
		return n
	}
	if plain, varied := distinct(0), distinct(0.8); varied <= plain {
		t.Errorf("got %d tags with variety and %d without", varied, plain)
	}
}

func TestQualityComparesEventsWithServedLists(t *testing.T) {
	e := toyEngine(t)
	e.Follow(20)
	e.Learn(modeltest.Stream(1, 1500))
	user, list := modeltest.User(1), []string{}
	e.Lists([]string{user}, 20, func(_ string, items []online.Scored, _ bool) { list = ids(items) })
	learn(e, click(user, list[0], 0)) // not scored: there is no popular list yet
	e.Popular(20)
	learn(e, click(user, list[9], 0), click(user, list[10], 0), click(user, list[9], 0))
	if got := e.Quality(); got.Scored != 2 || got.Hits != 1 || got.Rated == 0 {
		t.Errorf("got %+v, want 1 hit in 2, and some ratings", got)
	}
}

func TestEachChangedItemIsTakenOnce(t *testing.T) {
	const items = 20_000
	e := toyEngine(t)
	learn(e, click("ada", "item0", 0))
	for _, every := range []int{1, 3, 7} {
		var want []string
		for i := 0; i < items; i += every {
			want = append(want, fmt.Sprint("item", i))
		}
		for _, tag := range []string{"first", "second"} {
			for _, id := range want {
				learn(e, describe(id, online.Details{Tags: []string{fmt.Sprint(tag, every)}}))
			}
			listOf(e, "ada", 5) // The scan takes its own changes, and must leave these.
		}
		if got := e.TakeChangedItems(2 * items); !slices.Equal(got, want) {
			t.Errorf("after changing one item in %d: got %d items, want %d", every, len(got), len(want))
		}
	}
}
