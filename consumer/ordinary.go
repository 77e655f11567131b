package consumer

import "example.com/freshet/online"

// shortcut holds the one slot of each field of an interaction, or -1. Nearly all
// records are plain clicks and ratings, which it reads in a straight line.
type shortcut struct {
	usable bool
	slots  [fieldTitle]int
}

func (d *Decoder) newShortcut(s *sources, style *style) shortcut {
	c := shortcut{usable: !d.catalog && d.times.name == "" && *style == standardStyle && s[fieldUser] != nil && s[fieldItem] != nil}
	for f := range c.slots {
		if c.slots[f] = -1; len(s[f]) > 0 {
			c.slots[f] = s[f][0]
		}
	}
	// An empty user or item goes the long way in any case, and finds its alternatives there.
	for _, f := range []field{fieldType, fieldValue, fieldTime, fieldEventID} {
		c.usable = c.usable && len(s[f]) <= 1
	}
	return c
}

func (c *shortcut) text(r *record, f field) []byte {
	if slot := c.slots[f]; slot >= 0 && r.shapes[slot] != absent {
		return r.texts[slot]
	}
	return nil
}

// buildOrdinary gives what build would, or declines. It never rejects: all that
// is unusual or wrong is for build to judge.
func (d *Decoder) buildOrdinary(c *shortcut, r *record, e *online.Event) bool {
	if !c.usable {
		return false
	}
	t, value := d.lastType, c.text(r, fieldValue)
	if string(c.text(r, fieldType)) != t.name {
		if t, _ = d.typeOf(r); t == nil {
			return false
		}
	}
	if t.ignored != nil || !t.isInteraction() {
		return false
	}
	var ok bool
	e.Value, e.Time, e.ID = 0, 0, 0
	if t.kind == online.Rating {
		if e.Value, ok = parsePlainNumber(value); !ok || e.Value < d.scale.low || e.Value > d.scale.high {
			return false
		}
	}
	if text := c.text(r, fieldTime); len(text) > 0 {
		if e.Time, ok = readStandardTime(text, 0, &d.minute); !ok || uint64(e.Time) > online.MaxTime {
			return false
		}
	}
	if text := c.text(r, fieldEventID); len(text) > 0 {
		e.ID = hashEventID(text, r.shapes[c.slots[fieldEventID]])
	}
	user, item := c.slots[fieldUser], c.slots[fieldItem]
	if !isOrdinaryID(r.texts[user], r.shapes[user]) || !isOrdinaryID(r.texts[item], r.shapes[item]) {
		return false
	}
	if e.User, ok = d.ids.keepASCII(r.texts[user]); !ok {
		return false
	}
	e.Item, ok = d.ids.keepASCII(r.texts[item])
	e.Type, e.Kind, e.Weight, e.Repeatable, e.Details = t.name, t.kind, t.weight, t.repeatable, nil
	return ok
}

// isOrdinaryID reports whether an id stands for exactly its text.
func isOrdinaryID(text []byte, s shape) bool {
	if len(text) == 0 || len(text) > MaxIDBytes {
		return false
	}
	switch s {
	case cell: // not NULL, \N or 1.2E+15
		return text[0] != 'N' && text[0] != '\\' && at(text, 1) != '.'
	case number:
		return skipDigits(text, 0) == len(text)
	default:
		return s == quoted
	}
}
