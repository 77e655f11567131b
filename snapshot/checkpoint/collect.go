package checkpoint

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// readerGrace is how long a replaced chain stays for readers under way.
	readerGrace = 15 * time.Second
	// draftLife is how long a rebuild or import may take to write its chunks.
	draftLife = time.Hour
)

// retire notes in next the chains that it no longer uses, and returns those
// whose time is up.
func (s *Store) retire(old, next *manifest) (expired []chain) {
	used := next.chains()
	next.Retired = nil
	for _, r := range old.Retired {
		if r.Until > s.now() {
			next.Retired = append(next.Retired, r)
		} else {
			expired = append(expired, r.Chain)
		}
	}
	// Nobody reads what only the anchor held, and its room is needed next.
	read := old.clone()
	if g := read.live(); g != nil {
		g.Anchor = nil
	}
	recent := read.chains()
	for id, c := range old.chains() {
		switch {
		case used[id].Length > 0:
		case recent[id].Length > 0:
			next.Retired = append(next.Retired, retired{c, s.now() + readerGrace.Milliseconds()})
		default:
			expired = append(expired, c)
		}
	}
	return expired
}

// purge deletes chains. What it misses is left to Collect.
func (s *Store) purge(ctx context.Context, chains []chain) {
	for _, c := range chains {
		parts, err := s.partsOf(ctx, c)
		if err != nil || s.deleteParts(ctx, parts) != nil {
			continue
		}
		_ = s.deleteFields(ctx, c.fields())
	}
}

func (c chain) fields() []string {
	names := make([]string, c.Length)
	for i := range names {
		names[i] = segmentField(c.ID, i)
	}
	return names
}

func (s *Store) partsOf(ctx context.Context, c chain) (parts []string, err error) {
	chunks, err := s.locate(ctx, span{chain: c})
	for _, found := range chunks {
		parts = append(parts, found.parts(found.batch)...)
	}
	return parts, err
}

func (s *Store) deleteParts(ctx context.Context, names []string) error {
	for page := range slices.Chunk(names, 512) {
		pipe := s.redis.Pipeline()
		for _, name := range page {
			pipe.Unlink(ctx, s.partKey(name))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return s.client.Explain(err)
		}
	}
	return nil
}

func (s *Store) deleteFields(ctx context.Context, names []string) error {
	for page := range slices.Chunk(names, 512) {
		if err := s.redis.HDel(ctx, s.key, page...).Err(); err != nil {
			return s.client.Explain(err)
		}
	}
	return nil
}

// Collect deletes the chunks that nothing uses or can come to use, such as those
// of crashed writers, and returns the number of keys. It scans all of Redis, so
// call it after a claim and then every few minutes. It is safe beside writers.
func (s *Store) Collect(ctx context.Context) (int, error) {
	// Listing comes first: whatever is listed was begun before the manifest is read.
	unused := map[string]bool{}
	err := s.client.Scan(ctx, chunkPrefix, func(names []string) error {
		for _, name := range names {
			unused[name] = true
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	stored, err := s.redis.HKeys(ctx, s.key).Result()
	if err != nil {
		return 0, s.client.Explain(err)
	}
	m, err := s.update(ctx, s.dropExpired)
	if err != nil || m == nil {
		return 0, err
	}
	used := m.chains()
	for _, r := range m.Retired {
		used[r.Chain.ID] = r.Chain
	}
	if err := s.spareUsed(ctx, m, used, unused); err != nil {
		return 0, err
	}
	if err := s.deleteParts(ctx, slices.Collect(maps.Keys(unused))); err != nil {
		return 0, err
	}
	return len(unused), s.deleteFields(ctx, slices.DeleteFunc(stored, func(field string) bool {
		rest, isSegment := strings.CutPrefix(field, segmentPrefix)
		id, _, _ := strings.Cut(rest, ":")
		return !isSegment || used[id].Length > 0
	}))
}

// dropExpired ends the drafts and retired chains whose time is up.
func (s *Store) dropExpired(m *manifest, _ fields) error {
	drafts := len(m.Drafts)
	maps.DeleteFunc(m.Drafts, func(_ string, began int64) bool { return s.elapsed(began, draftLife) })
	// Any commit drops retired chains, so step in only when there are no commits.
	idle := slices.ContainsFunc(m.Retired, func(r retired) bool { return s.elapsed(r.Until, readerGrace) })
	if len(m.Drafts) == drafts && !idle {
		return errUnchanged
	}
	return nil
}

// spareUsed takes out of parts those that m uses, and those that may yet land.
func (s *Store) spareUsed(ctx context.Context, m *manifest, used map[string]chain, parts map[string]bool) error {
	var spared []string
	for _, c := range used {
		names, err := s.partsOf(ctx, c)
		if _, unreadable := errors.AsType[*DamageError](err); unreadable {
			// Its keys are unknown, so delete none until it has been replaced.
			clear(parts)
			return nil
		} else if err != nil {
			return err
		}
		spared = append(spared, names...)
	}
	for _, g := range m.Generations {
		if g.Unmerged != nil {
			spared = append(spared, g.Unmerged.parts()...)
		}
	}
	for _, name := range spared {
		delete(parts, name)
	}
	// A commit can land only on the sequence that it was begun on.
	open := strconv.FormatUint(m.Sequence, 10) + "-"
	maps.DeleteFunc(parts, func(name string, _ bool) bool {
		batch, _, _ := strings.Cut(name, ":")
		_, drafted := m.Drafts[batch]
		return drafted || strings.HasPrefix(batch, open)
	})
	return nil
}
