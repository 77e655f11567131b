package main

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"gonum.org/v1/gonum/blas/blas32"

	"example.com/freshet/online"
	"example.com/freshet/online/models"
)

const (
	listSize   = 20
	factors    = 32
	width      = factors + 1 // an item's vector and its bias, or a user's vector and 1
	itemEvents = 20          // the fewest events that an item may have
)

// train learns a stream, writes the vectors of its items and of some users,
// and times those users' complete lists.
func train() func(context.Context) error {
	s := streamFlags()
	queries := flag.Int("queries", 1024, "users whose lists are timed")
	prefix := flag.String("vectors", "vectors", "write PREFIX.items and PREFIX.users")
	opts := online.DefaultOptions()
	opts.Factors = factors
	flag.StringVar(&opts.Model, "model", opts.Model, "the model")
	return func(context.Context) error {
		engine, err := models.New(opts)
		if err := errors.Join(err, s.check()); err != nil {
			return err
		}
		counts, batch := make([]int, s.items), make([]online.Event, 0, 4096)
		for event, item := range s.events() {
			counts[item]++
			if batch = append(batch, event); len(batch) == cap(batch) {
				engine.Learn(batch)
				batch = batch[:0]
			}
		}
		engine.Learn(batch)
		if fewest := slices.Min(counts); fewest < itemEvents {
			return fmt.Errorf("an item has %d events, not %d; raise -users, -each or -even", fewest, itemEvents)
		}
		if err := errors.Join(
			writeRows(*prefix+".items", s.items, func(n int) ([]float32, float32, bool) { return engine.ItemVector(itemID(n)) }),
			writeRows(*prefix+".users", *queries, func(n int) ([]float32, float32, bool) {
				vector, ok := engine.UserVector(userID(n))
				return vector, 1, ok
			}),
		); err != nil {
			return err
		}
		return timeLists(engine, *queries)
	}
}

func writeRows(path string, rows int, row func(n int) (vector []float32, last float32, ok bool)) error {
	data := make([]byte, 0, rows*width*4)
	for n := range rows {
		vector, last, ok := row(n)
		if !ok {
			return fmt.Errorf("%s: the model has no vector for row %d", path, n)
		}
		data, _ = binary.Append(data, binary.LittleEndian, append(vector, last)) // Floats cannot fail.
	}
	return os.WriteFile(path, data, 0o600)
}

func readRows(path string) ([]float32, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	rows := make([]float32, len(data)/4)
	_, err = binary.Decode(data, binary.LittleEndian, rows)
	return rows, err
}

// timeLists times the first users' lists on one goroutine, and gives them for the check of recall.
func timeLists(engine *online.Engine, queries int) error {
	var users []string
	for n := range queries {
		users = append(users, userID(n))
	}
	var lists [][]int
	engine.Lists(users, listSize, func(_ string, items []online.Scored, _ bool) {
		list := make([]int, len(items))
		for i, item := range items {
			list[i], _ = strconv.Atoi(item.ID[1:]) // a wrong id counts as a miss
		}
		lists = append(lists, list)
	})
	return onRequest(func() result {
		start, made := time.Now(), 0
		for time.Since(start) < 200*time.Millisecond {
			engine.Lists(users, listSize, func(string, []online.Scored, bool) { made++ })
		}
		return result{"seconds": time.Since(start).Seconds() / float64(made), "lists": lists}
	})
}

// scan times the engine's lists when the score is only bias + vector·query, which is the work that FAISS does.
func scan() func(context.Context) error {
	prefix := flag.String("vectors", "vectors", "what train wrote")
	return func(context.Context) error {
		items, itemErr := readRows(*prefix + ".items")
		users, userErr := readRows(*prefix + ".users")
		opts := online.DefaultOptions()
		opts.Factors, opts.Threads = factors, 1
		engine, err := online.New(opts, func(s *online.Schema) online.Model {
			return &frozen{items: items, users: users, userRow: s.UserColumn(online.Column{Name: "row", Width: 1})}
		})
		if err := errors.Join(itemErr, userErr, err); err != nil {
			return err
		}
		var events []online.Event
		for n := range len(items) / width {
			events = append(events, online.Event{User: userID(n % (len(users) / width)), Item: itemID(n), Repeatable: true})
		}
		engine.Learn(events)
		return timeLists(engine, len(users)/width)
	}
}

// frozen is a model whose vectors were trained before. Its nth event names the
// nth item and, going round, the nth user.
type frozen struct {
	items, users []float32
	userRow      *online.UserColumn
	itemRows     []int32 // by slot; the row plus one
	events       int32
}

func (m *frozen) Learn(u *online.User, s *online.Step) {
	m.userRow.Edit(u)[0] = float32(int(m.events) % (len(m.users) / width))
	for len(m.itemRows) <= int(s.Item) {
		m.itemRows = append(m.itemRows, 0)
	}
	m.events++
	m.itemRows[s.Item] = m.events
}

func (m *frozen) user(u *online.User) []float32 {
	return m.users[int(m.userRow.Row(u)[0])*width:][:width]
}

func (m *frozen) item(item online.Item) []float32 {
	return m.items[int(m.itemRows[item]-1)*width:][:width]
}

func (m *frozen) Score(u *online.User, items []online.Item, out []float32) {
	for i, item := range items {
		out[i] = blas32.Implementation().Sdot(width, m.user(u), 1, m.item(item), 1)
	}
}

func (m *frozen) Vector(item online.Item, vector []float32) (bias float32, ok bool) {
	copy(vector, m.item(item)[:factors])
	return m.item(item)[factors], true
}

func (m *frozen) Query(u *online.User, n int, query []float32) int {
	copy(query, m.user(u)[:factors])
	return n
}
