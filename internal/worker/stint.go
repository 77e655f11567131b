package worker

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A stint is one share's time as the forwarder of its partitions.
//
// A fall back, a failover, a rollback or an import takes the checkpoint back,
// while Kafka keeps what was forwarded since. A stint that the checkpoint knows
// began at offsets that it covers, so its records follow the marks without a
// hole. Any other stint's may not, and they are dropped: their source is read again.

// keptStints is how many a home remembers. Older ones are trusted, since a
// receiver meets them only when it has been away for that many rebalances.
const keptStints = 16

type stintID struct {
	home  int
	stint int64
}

// beginStint adds a stint to the ledger's homes, and returns it.
func (l *ledger) beginStint() int64 {
	stint := time.Now().UnixMilli()
	for _, h := range l.homes {
		if n := len(h.Stints); n > 0 {
			stint = max(stint, h.Stints[n-1]+1)
		}
	}
	for _, h := range l.homes {
		h.Stints = append(h.Stints[max(len(h.Stints)+1-keptStints, 0):], stint)
	}
	return stint
}

// judgeStints decides on the stints that a batch is the first to name.
func (in *intake) judgeStints(ctx context.Context, b *batch) error {
	pulled := false
	for i := range b.Records {
		o := &in.origin
		if b.Decoded[i].topic != in.share.ledger.forwarded() || !o.parse(b.Records[i].Headers.Get(originHeader)) {
			continue
		}
		id := stintID{o.partition, o.stint}
		if _, judged := in.stints[id]; judged {
			continue
		}
		// The stint was committed before this record was sent, so after a pull its absence is final.
		if !pulled {
			if err := in.pull(ctx); err != nil {
				return err
			}
			pulled = true
		}
		known, err := in.share.knows(id)
		if err != nil {
			return err
		}
		in.stints[id] = known
	}
	return nil
}

func (s *share) knows(id stintID) (bool, error) {
	h, err := readHome(s.peek(id.home))
	if err != nil {
		return false, fmt.Errorf("checkpoint of home %d: %w", id.home, err)
	}
	return slices.Contains(h.Stints, id.stint) || len(h.Stints) == keptStints && id.stint < h.Stints[0], nil
}
