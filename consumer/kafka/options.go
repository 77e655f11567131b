package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
)

// The named values of Options.Start.
const (
	Earliest = "earliest"
	Latest   = "latest"
)

// Options says how to reach Kafka and what to read.
type Options struct {
	Brokers []string // --brokers: host:port of any of the cluster's brokers
	Topics  []string // --topics
	// Start (--start) is where reading begins without a checkpoint: Earliest, Latest or an RFC 3339 time.
	Start string
	// SessionTimeout (--session-timeout) is how long a silent worker keeps its partitions.
	SessionTimeout time.Duration
	// Timeout (--kafka-timeout) is how long a broker may stay silent before a request fails.
	Timeout time.Duration

	TLS      bool   // --kafka-tls; any of the three files implies it
	CAFile   string // --kafka-ca: PEM authorities to trust instead of the system's
	CertFile string // --kafka-cert: PEM client certificate, for mutual TLS
	KeyFile  string // --kafka-key: its PEM key

	SASL     string // --kafka-sasl: plain, scram-sha-256 or scram-sha-512
	User     string // --kafka-user
	Password string `json:"-"` // --kafka-password
}

// DefaultOptions reads the topic "events" of a local broker from its start.
func DefaultOptions() Options {
	return Options{
		Brokers:        []string{"127.0.0.1:9092"},
		Topics:         []string{"events"},
		Start:          Earliest,
		SessionTimeout: 10 * time.Second,
		Timeout:        10 * time.Second,
	}
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Validate reports the first setting that cannot work. It reads no files.
func (o Options) Validate() error {
	switch {
	case len(o.Brokers) == 0:
		return errors.New("--brokers is empty: give at least one host:port")
	case len(o.Topics) == 0:
		return errors.New("--topics is empty: name at least one topic")
	case o.SessionTimeout < 100*time.Millisecond || o.SessionTimeout > time.Hour:
		return fmt.Errorf("--session-timeout is %s: it must be from 100ms to 1h", o.SessionTimeout)
	case o.Timeout <= 0 || o.Timeout > time.Hour:
		return fmt.Errorf("--kafka-timeout is %s: it must be positive and at most 1h", o.Timeout)
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("mutual TLS needs both --kafka-cert and --kafka-key")
	}
	for i, broker := range o.Brokers {
		// The entry is not quoted, because a URL given by mistake may hold a password.
		_, port, err := net.SplitHostPort(broker)
		if number, _ := strconv.Atoi(port); err != nil || number < 1 || number > 65535 || strings.ContainsAny(broker, "@/ ") {
			return fmt.Errorf("--brokers: entry %d is not host:port, as in kafka:9092", i+1)
		}
	}
	for i, topic := range o.Topics {
		if !topicName.MatchString(topic) {
			return fmt.Errorf("--topics: %q is no topic name: use up to 249 letters, digits, '.', '_' and '-'", topic)
		}
		if slices.Contains(o.Topics[:i], topic) {
			return fmt.Errorf("--topics names %q twice", topic)
		}
	}
	if _, err := o.startTime(); err != nil {
		return err
	}
	_, err := o.mechanism()
	return err
}

// startTime gives Start as a ListOffsets request takes it.
func (o Options) startTime() (int64, error) {
	switch o.Start {
	case Earliest:
		return firstOffset, nil
	case Latest:
		return endOffset, nil
	}
	at, err := time.Parse(time.RFC3339, o.Start)
	if err != nil {
		return 0, fmt.Errorf("--start is %q: use earliest, latest or a time such as 2027-01-02T10:00:00Z", o.Start)
	}
	return max(at.UnixMilli(), 0), nil
}

func (o Options) mechanism() (sasl.Mechanism, error) {
	if o.SASL == "" {
		if o.User != "" || o.Password != "" {
			return nil, errors.New("--kafka-user and --kafka-password need --kafka-sasl: plain, scram-sha-256 or scram-sha-512")
		}
		return nil, nil
	}
	if o.User == "" || o.Password == "" {
		return nil, errors.New("--kafka-sasl needs --kafka-user and --kafka-password")
	}
	var algorithm scram.Algorithm
	switch strings.ToLower(o.SASL) {
	case "plain":
		return plain.Mechanism{Username: o.User, Password: o.Password}, nil
	case "scram-sha-256":
		algorithm = scram.SHA256
	case "scram-sha-512":
		algorithm = scram.SHA512
	default:
		return nil, errors.New("--kafka-sasl must be plain, scram-sha-256 or scram-sha-512")
	}
	mechanism, err := scram.Mechanism(algorithm, o.User, o.Password)
	if err != nil { // the library's message quotes the password
		return nil, errors.New("--kafka-user or --kafka-password holds a character that SCRAM forbids")
	}
	return mechanism, nil
}

func (o Options) tlsConfig() (*tls.Config, error) {
	if !o.TLS && o.CAFile == "" && o.CertFile == "" {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if o.CAFile != "" {
		authorities, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--kafka-ca: %w", withoutPath(err))
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("--kafka-ca: %s holds no PEM certificate", o.CAFile)
		}
	}
	if o.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--kafka-cert and --kafka-key: %w", withoutPath(err))
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// withoutPath keeps a key that was given in place of its file's name out of the message.
func withoutPath(err error) error {
	if failure, ok := errors.AsType[*os.PathError](err); ok {
		return fmt.Errorf("cannot read the file: %w", failure.Err)
	}
	return err
}
