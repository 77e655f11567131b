package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

var (
	// ErrNoTopic is in the error about a topic that does not exist.
	ErrNoTopic = errors.New("no such topic")
	// ErrClosed is the answer of a stream, group or producer after Close.
	ErrClosed = errors.New("the Kafka connection is closed")
)

// passing marks a failure that may go away with no change of settings.
type passing struct{ error }

func (p passing) Unwrap() error { return p.error }

func passingf(format string, args ...any) error { return passing{fmt.Errorf(format, args...)} }

// Temporary reports whether trying again may help: a broker is down or a
// leader is changing. Other errors need a change of settings or of the cluster.
func Temporary(err error) bool {
	_, ok := errors.AsType[passing](err)
	return ok
}

// refusal explains a broker's error code. It returns nil for code 0.
func refusal(code int16, detail *string, action string) error {
	if code == 0 {
		return nil
	}
	cause := kafkago.Error(code)
	err := codeError{cause, action + ": Kafka answered " + cause.Title()}
	if detail != nil && *detail != "" {
		err.text += " (" + *detail + ")"
	}
	switch cause {
	case kafkago.TopicAuthorizationFailed, kafkago.GroupAuthorizationFailed, kafkago.ClusterAuthorizationFailed:
		err.text += "; allow it to this user in the cluster's ACLs"
	case kafkago.InvalidSessionTimeout:
		err.text += "; set --session-timeout between the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"
	case kafkago.InconsistentGroupProtocol:
		err.text += "; another program uses this group: choose another --namespace"
	case kafkago.GroupCoordinatorNotAvailable:
		err.text += "; if this lasts, check that the cluster has as many brokers as its offsets.topic.replication.factor"
	case kafkago.MessageSizeTooLarge, kafkago.RecordListTooLarge:
		err.text += "; raise the topic's max.message.bytes to Kafka's default of 1 MB"
	case kafkago.Unknown, kafkago.BrokerNotAvailable, kafkago.ReplicaNotAvailable,
		kafkago.RebalanceInProgress, kafkago.UnknownMemberId, kafkago.IllegalGeneration:
		return passing{err}
	}
	if cause.Temporary() {
		return passing{err}
	}
	return err
}

// codeError matches kafka-go's error for the code, in fewer words.
type codeError struct {
	code kafkago.Error
	text string
}

func (e codeError) Error() string { return e.text }
func (e codeError) Unwrap() error { return e.code }

// linkError explains a failed connection. The hint applies if the broker hung up or kept silent.
func linkError(address string, err error, hint string) error {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("cannot trust Kafka at %s: %w; give its authority with --kafka-ca, and use a name in its certificate in --brokers", address, err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fmt.Errorf("the server at %s does not speak TLS: leave out --kafka-tls and its files, or use the TLS port in --brokers", address)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "remote error" {
		return fmt.Errorf("TLS was refused by Kafka at %s: %w; check --kafka-cert and --kafka-key", address, err)
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return passingf("no answer from Kafka at %s within --kafka-timeout%s", address, hint)
	}
	return passingf("lost the connection to Kafka at %s: %w%s", address, err, hint)
}

// GapKind says why a partition cannot be read on from an offset.
type GapKind int

// The kinds of gap.
const (
	Expired   GapKind = iota // retention or an operator deleted unread records
	Truncated                // the log now ends before the offset
	Replaced                 // the topic was deleted and made again
)

// GapError ends a stream whose next record is no longer in the log.
type GapError struct {
	Kind       GapKind
	Position         // what was asked for
	First, End int64 // what the partition holds now
	Current    Topic // the topic as it is now
}

// Gone counts the offsets that are lost: unread ones if Expired, read ones if
// Truncated. What a replaced topic held is unknown, and gives 0.
func (e *GapError) Gone() int64 {
	switch e.Kind {
	case Expired:
		return e.First - e.Offset
	case Truncated:
		return e.Offset - e.End
	default:
		return 0
	}
}

func (e *GapError) Error() string {
	switch e.Kind {
	case Expired:
		return fmt.Sprintf("%s: %d records are gone unread: offset %d is next, but the log starts at %d; raise the topic's retention",
			e.place(), e.Gone(), e.Offset, e.First)
	case Truncated:
		return fmt.Sprintf("%s: %d records are gone from the log's end: offset %d is next, but the log ends at %d; check that --brokers names the same cluster",
			e.place(), e.Gone(), e.Offset, e.End)
	default:
		return fmt.Sprintf("%s: the topic was deleted and made again (id %s, was %s): any records from offset %d of the old one are gone",
			e.place(), e.Current.ID, e.TopicID, e.Offset)
	}
}

// backoff spaces retries out, from 10 ms to 1 s. Its zero value starts over.
type backoff struct{ last time.Duration }

// wait reports false if the context ended first.
func (b *backoff) wait(ctx context.Context) bool {
	b.last = min(max(2*b.last, 10*time.Millisecond), time.Second)
	select {
	case <-time.After(b.last/2 + rand.N(b.last/2)):
		return true
	case <-ctx.Done():
		return false
	}
}

// signal wakes the goroutine that waits on it. Signals do not pile up.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
