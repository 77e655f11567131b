package worker

import (
	"encoding/json"
	"fmt"
	"slices"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/snapshot/checkpoint"
)

// ledger is how far a share has read. It is committed with the model.
type ledger struct {
	homes map[int]*homeLedger
	// sources holds the partitions that are read, by topic and then by number.
	// The topic of forwarded records is the last.
	sources [][]*source
	topics  []string
	// drained says that all which was forwarded before the claim has been learned.
	drained bool
}

// homeLedger is one home's part. The exported fields are its stored state.
type homeLedger struct {
	Sources map[string]*source `json:"sources,omitempty"`
	// Marks holds, by topic and partition, the place below which every record
	// for this home's users has been learned, from whichever worker it came.
	Marks map[string][]place `json:"marks,omitempty"`
	// Stints are those of the latest shares that forwarded from this home's partitions, oldest first.
	Stints []int64 `json:"stints,omitempty"`

	tally consumer.Tally
}

// source is one partition of one topic.
type source struct {
	// Restarts counts the accepted gaps that took the offset back.
	Restarts int64 `json:"restarts,omitempty"`
	// Width is the number of partitions that the topic had when it was first read.
	Width int `json:"width,omitempty"`
	// Below the offset SkipUntil, events before the time SkipBefore were in a rebuild's log.
	SkipUntil  int64 `json:"skip_until,omitempty"`
	SkipBefore int64 `json:"skip_before,omitempty"`

	position kafka.Position
	started  bool
	// ahead is the highest mark of the share's homes. Below it a record may have been learned already.
	ahead place
}

// A place orders the records of a source, even across a topic that was made again.
type place int64

func (s *source) place(offset int64) place { return place(s.Restarts<<48 | offset) }

func readLedger(stored map[int]checkpoint.Home, topics []kafka.Topic, forwarded string) (*ledger, error) {
	l := &ledger{homes: map[int]*homeLedger{}}
	width := 0
	for number, home := range stored {
		h, err := readHome(home)
		if err != nil {
			return nil, fmt.Errorf("checkpoint of home %d: %w", number, err)
		}
		l.homes[number], width = h, max(width, number+1)
	}
	for _, topic := range topics {
		l.addTopic(topic.Name, width, topic.Partitions)
	}
	l.addTopic(forwarded, width, width)
	return l, nil
}

func readHome(home checkpoint.Home) (*homeLedger, error) {
	h := &homeLedger{Sources: map[string]*source{}, Marks: map[string][]place{}}
	if len(home.State) > 0 {
		if err := json.Unmarshal(home.State, h); err != nil {
			return nil, err
		}
	}
	if len(home.Rejected) > 0 {
		if err := json.Unmarshal(home.Rejected, &h.tally); err != nil {
			return nil, err
		}
	}
	for topic, at := range home.Offsets {
		s := h.source(topic)
		s.position, s.started = kafka.Position{Topic: topic, TopicID: at.TopicID, Offset: at.Offset}, true
	}
	return h, nil
}

func (h *homeLedger) source(topic string) *source {
	if h.Sources[topic] == nil {
		h.Sources[topic] = new(source)
	}
	return h.Sources[topic]
}

func (l *ledger) addTopic(topic string, width, partitions int) {
	sources := make([]*source, width)
	for number, h := range l.homes {
		if number >= partitions {
			continue
		}
		s := h.source(topic)
		s.position.Topic, s.position.Partition = topic, number
		for _, other := range l.homes {
			s.ahead = max(s.ahead, other.mark(topic, number))
		}
		sources[number] = s
	}
	l.topics, l.sources = append(l.topics, topic), append(l.sources, sources)
}

// forwarded is the index of the topic of forwarded records.
func (l *ledger) forwarded() int { return len(l.topics) - 1 }

// of returns the sources of some topics, by their indexes.
func (l *ledger) of(from, to int) []*source {
	return slices.DeleteFunc(slices.Concat(l.sources[from:to]...), func(s *source) bool { return s == nil })
}

// events returns the partitions of the event topics.
func (l *ledger) events() []*source { return l.of(0, l.forwarded()) }

// inboxes returns the partitions of the topic of forwarded records.
func (l *ledger) inboxes() []*source { return l.of(l.forwarded(), len(l.topics)) }

// find returns a source, or nil if this share does not read it.
func (l *ledger) find(topic string, partition int) *source {
	if i := slices.Index(l.topics, topic); i >= 0 && partition < len(l.sources[i]) {
		return l.sources[i][partition]
	}
	return nil
}

// positions returns where the sources that have a starting point stand.
func positions(sources []*source) (at []kafka.Position) {
	for _, s := range sources {
		if s.started {
			at = append(at, s.position)
		}
	}
	return at
}

func (h *homeLedger) mark(topic string, partition int) place {
	if marks := h.Marks[topic]; partition < len(marks) {
		return marks[partition]
	}
	return 0
}

func (h *homeLedger) raise(topic string, partition int, to place) {
	if short := partition + 1 - len(h.Marks[topic]); short > 0 {
		h.Marks[topic] = append(h.Marks[topic], make([]place, short)...)
	}
	h.Marks[topic][partition] = max(h.Marks[topic][partition], to)
}

// store returns the ledger as it is committed. With marks, it also says that
// what was read here need not be forwarded here.
func (l *ledger) store(marks bool) map[int]checkpoint.Home {
	sources, homes := l.events(), map[int]checkpoint.Home{}
	for number, h := range l.homes {
		home := checkpoint.Home{Offsets: map[string]checkpoint.Position{}}
		// Topics that are not read now keep their offsets, in case they are again.
		for topic, s := range h.Sources {
			if s.started {
				home.Offsets[topic] = checkpoint.Position{Offset: s.position.Offset, TopicID: s.position.TopicID}
			}
		}
		for _, s := range sources {
			if marks && l.drained {
				h.raise(s.position.Topic, s.position.Partition, s.place(s.position.Offset))
			}
		}
		// Neither holds anything that JSON cannot.
		home.State, _ = json.Marshal(h)
		home.Rejected, _ = json.Marshal(&h.tally)
		homes[number] = home
	}
	return homes
}
