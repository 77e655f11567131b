package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"example.com/freshet/consumer"
	"example.com/freshet/consumer/kafka"
	"example.com/freshet/online"
)

const (
	maxBodyBytes = 8 << 20
	maxEvents    = 10_000
	// maxBodiesBytes bounds the posts in memory together. Further ones wait.
	maxBodiesBytes = 16 * maxBodyBytes
)

// record is one event of a body, as it was written.
type record struct {
	text []byte
	line int // 0 outside JSON Lines
}

// badEvent is the place and cause of an event that the worker would reject.
type badEvent struct {
	Index   int             `json:"index"`
	Line    int             `json:"line,omitempty"`
	Reason  consumer.Reason `json:"reason"`
	Message string          `json:"message"`
}

type receipt struct {
	Accepted int `json:"accepted"`
	Ignored  int `json:"ignored"`
}

var (
	errLargeBody  = refuse(http.StatusRequestEntityTooLarge, "the body is over %d MiB; send it in parts", maxBodyBytes>>20)
	errManyEvents = refuse(http.StatusRequestEntityTooLarge, "the body holds over %d events; send it in parts", maxEvents)
)

func (s *Server) postEvents(w http.ResponseWriter, r *http.Request, p *params) error {
	topics := s.config.Worker.Kafka.Topics
	topic := s.producers.topics[cmp.Or(p.optional("topic"), topics[0])]
	if topic == nil {
		p.fail("topic must be one that the worker reads: %s", strings.Join(topics, ", "))
	}
	if p.err != nil {
		return p.err
	}
	size := r.ContentLength
	if size > maxBodyBytes {
		return errLargeBody
	} else if size < 0 {
		size = maxBodyBytes
	}
	waiting, cancel := context.WithTimeout(r.Context(), answerTimeout)
	defer cancel()
	if s.bodies.Acquire(waiting, size) != nil {
		return errors.New("too many events are waiting for Kafka, so none of these was sent; try again")
	}
	defer s.bodies.Release(size)

	records, err := readRecords(w, r)
	if err != nil {
		return err
	}
	messages, counts, err := topic.check(records)
	if err != nil {
		return err
	}
	if err := topic.produce(r.Context(), s.directory.current(r.Context()).routing, messages); err != nil {
		return err
	}
	return reply(w, http.StatusOK, counts)
}

// readRecords splits a body that is one object, an array or JSON Lines.
func readRecords(w http.ResponseWriter, r *http.Request) (records []record, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, errLargeBody
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole within %v", readTimeout)
	}
	switch whole := bytes.TrimSpace(body); {
	case bytes.HasPrefix(whole, []byte("[")):
		records, err = splitArray(body)
	case json.Valid(whole):
		records = []record{{text: whole}}
	default:
		records = splitLines(body)
	}
	switch {
	case err != nil:
		return nil, err
	case len(records) > maxEvents:
		return nil, errManyEvents
	case len(records) == 0:
		return nil, refuse(http.StatusBadRequest, `the body holds no event; send one such as {"user":"ada","item":"dune"}, an array of them, or one a line`)
	}
	return records, nil
}

// splitArray, like splitLines, stops just past maxEvents.
func splitArray(body []byte) (records []record, err error) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var element json.RawMessage
		if err = decoder.Decode(&element); err == nil {
			if records = append(records, record{text: element}); len(records) > maxEvents {
				return records, nil
			}
		}
	}
	if err == nil {
		_, err = decoder.Token()
	}
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("something follows it")
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "nothing was sent: the array is not valid JSON after %d events, near byte %d: %v", len(records), decoder.InputOffset(), err)
	}
	return records, nil
}

func splitLines(body []byte) (records []record) {
	number := 0
	for line := range bytes.Lines(body) {
		if number, line = number+1, bytes.TrimSpace(line); len(line) > 0 {
			if records = append(records, record{line, number}); len(records) > maxEvents {
				break
			}
		}
	}
	return records
}

// check decodes records as the worker will. They go to Kafka as they came, so
// that other readers of the topic get the fields and types that Freshet ignores.
func (t *topic) check(records []record) (messages []kafka.Message, counts receipt, err error) {
	decoder := t.decoders.Get().(*consumer.Decoder)
	defer t.decoders.Put(decoder)
	messages = make([]kafka.Message, len(records))
	var bad []badEvent
	var ev online.Event
	for i, r := range records {
		m := &messages[i]
		m.Value = r.text
		rejection := decoder.Decode(r.text, 0, &ev)
		switch {
		case rejection == nil:
			m.Key = []byte(cmp.Or(ev.User, ev.Item))
			counts.Accepted++
		case rejection.Ignored():
			counts.Ignored++
		default:
			bad = append(bad, badEvent{i, r.line, rejection.Reason, rejection.Message})
			continue
		}
		if size := len(m.Key) + len(m.Value); size > kafka.MaxMessageBytes {
			bad = append(bad, badEvent{i, r.line, consumer.ReasonTooLarge, fmt.Sprintf("the event and its key have %d bytes; Kafka takes %d", size, kafka.MaxMessageBytes)})
		}
	}
	if len(bad) > 0 {
		why := refuse(http.StatusBadRequest, "nothing was sent: %d of %d events are bad, first the one at index %d: %s", len(bad), len(records), bad[0].Index, bad[0].Message)
		why.Events = bad
		return nil, counts, why
	}
	return messages, counts, nil
}
