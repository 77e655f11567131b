package online

import (
	"maps"
	"slices"
)

func (c *Cut) encodeCatalog(flush flusher) error {
	w := c.engine.newChunkWriter(CatalogChunk, 0)
	defer w.release()
	for _, key := range slices.Sorted(maps.Keys(c.forgets)) {
		w.Uint(recordForgotten)
		w.Uint(key)
		w.Int(c.forgets[key])
		if err := flush(w, chunkSize); err != nil {
			return err
		}
	}
	for _, item := range slices.Sorted(maps.Keys(c.listings)) {
		w.listing(item, c.listings[item])
		if err := flush(w, chunkSize); err != nil {
			return err
		}
	}
	return flush(w, 0)
}

func (w *chunkWriter) listing(item Item, l *Listing) {
	w.Uint(recordListing)
	w.item(item)
	for _, stamp := range l.stamps {
		w.Int(stamp)
	}
	w.Text(l.Title)
	w.Len(len(l.Tags))
	for _, tag := range l.Tags {
		w.Text(tag)
	}
	w.Len(len(l.Features))
	w.Floats(l.Features)
	w.Bool(l.Unavailable)
	w.Int(l.Published)
}

func (r *chunkReader) listing() *Listing {
	l := new(Listing)
	for i := range l.stamps {
		l.stamps[i] = r.Int()
	}
	l.Title = r.Text()
	for i := range r.Len(1) {
		if l.Tags = append(l.Tags, r.Text()); i > 0 && l.Tags[i] <= l.Tags[i-1] {
			r.Fail()
			break
		}
	}
	l.Features = append(l.Features, make([]float32, r.Len(4))...)
	r.Floats(l.Features)
	l.Unavailable, l.Published = r.Bool(), r.Int()
	return l
}

func (e *Engine) loadCatalog(r *chunkReader) {
	var affected [Shards]bool
	for len(r.Rest()) > 0 {
		switch r.Uint() {
		case recordForgotten:
			key, at := r.Uint(), r.Int()
			if r.Err == nil && e.forgotten.add(key, forgetRecord{time: at}) {
				affected[key%Shards] = true
			}
		case recordListing:
			if item, listing := r.item(), r.listing(); item >= firstItem && r.Err == nil {
				e.list(item, listing)
			} else {
				r.Fail()
			}
		default:
			r.Fail()
		}
	}
	for i := range e.shards {
		if affected[i] {
			e.removeForgotten(&e.shards[i])
		}
	}
}
