package kafka_test

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"example.com/freshet/consumer/kafka"
	"example.com/freshet/internal/testrig"
)

const password = "s3cret-Passw0rd"

func wantFlagAndNoSecret(t *testing.T, err error, flag, secret string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), flag) || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v, want one with %q and without the password", err, flag)
	}
}

func TestBadOptions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flag   string
		change func(*kafka.Options)
	}{
		{"--brokers", func(o *kafka.Options) { o.Brokers = nil }},
		{"--brokers", func(o *kafka.Options) { o.Brokers = []string{"kafka"} }},
		{"--brokers", func(o *kafka.Options) { o.Brokers = []string{"kafka://ada:" + password + "@kafka:9092"} }},
		{"--topics", func(o *kafka.Options) { o.Topics = nil }},
		{"--topics", func(o *kafka.Options) { o.Topics = []string{"a b"} }},
		{"--topics", func(o *kafka.Options) { o.Topics = []string{"a", "a"} }},
		{"--start", func(o *kafka.Options) { o.Start = "yesterday" }},
		{"--session-timeout", func(o *kafka.Options) { o.SessionTimeout = 0 }},
		{"--kafka-timeout", func(o *kafka.Options) { o.Timeout = 0 }},
		{"--kafka-key", func(o *kafka.Options) { o.CertFile = "client.pem" }},
		{"--kafka-key", func(o *kafka.Options) { o.CertFile, o.KeyFile = "client_test.go", password }},
		{"--kafka-ca", func(o *kafka.Options) { o.CAFile = "missing.pem" }},
		{"--kafka-ca", func(o *kafka.Options) { o.CAFile = "client_test.go" }},
		{"--kafka-sasl", func(o *kafka.Options) { o.Password = password }},
		{"--kafka-sasl", func(o *kafka.Options) { o.SASL, o.User, o.Password = "gssapi", "ada", password }},
		{"--kafka-user", func(o *kafka.Options) { o.SASL = "plain" }},
		{"--kafka-password", func(o *kafka.Options) { o.SASL, o.User, o.Password = "scram-sha-256", "ada", password+"\a" }},
	} {
		options := kafka.DefaultOptions()
		c.change(&options)
		_, err := kafka.NewClient(options) // which does not connect
		wantFlagAndNoSecret(t, err, c.flag, password)
	}
}

func TestUnreachableBroker(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	stopped := httptest.NewServer(nil)
	stopped.Close()
	nobody := stopped.Listener.Addr().String()
	_, err := r.with(func(o *kafka.Options) { o.Brokers = []string{nobody} }).client.Topics(r.ctx)
	wantError(t, err, true, "cannot reach Kafka at "+nobody)

	oneOfTwo := r.with(func(o *kafka.Options) { o.Brokers = []string{nobody, o.Brokers[0]} })
	for range 8 {
		_, err = oneOfTwo.client.Topics(r.ctx)
		r.check(err)
	}
}

func TestSecuredConnections(t *testing.T) {
	t.Parallel()
	s, stranger := testrig.SecureKafka(t), testrig.SelfSigned(t)
	type settings struct{ broker, ca, cert, sasl, password string }
	connect := func(t *testing.T, with settings) *rig {
		return bareRig(t, []string{with.broker}).with(func(o *kafka.Options) {
			o.CAFile, o.CertFile, o.KeyFile, o.SASL, o.Password = with.ca, with.cert, with.cert, with.sasl, with.password
			if with.sasl != "" {
				o.User = s.User
			}
		})
	}
	for name, with := range map[string]settings{
		"TLS":            {broker: s.TLS, ca: s.PEMFile},
		"mutual TLS":     {broker: s.MutualTLS, ca: s.PEMFile, cert: s.PEMFile},
		"PLAIN":          {broker: s.SASL, sasl: "plain", password: s.Password},
		"SCRAM-SHA-256":  {broker: s.SASL, sasl: "scram-sha-256", password: s.Password},
		"SCRAM over TLS": {broker: s.SASLOverTLS, ca: s.PEMFile, sasl: "SCRAM-SHA-512", password: s.Password},
	} {
		t.Run(name, func(t *testing.T) {
			r := connect(t, with)
			must(r.client.CreateTopic(r.ctx, r.topic, 1, nil))
			r.write(0, "a")
			read := r.readAll()
			wantEqual(t, "values", read.values(0), []string{"a"})
			r.check(r.join(kafka.GroupOptions{Name: r.topic}).await(1).CommitOffsets(read.positions))
		})
	}
	// A broker that only hangs up cannot be told from one that is restarting, so not all of these are final.
	for name, c := range map[string]struct {
		settings
		flag          string
		finalOnApache bool
	}{
		"TLS is missing":         {settings{broker: s.TLS}, "add --kafka-tls", true},
		"TLS is not wanted":      {settings{broker: s.Plain, ca: s.PEMFile}, "leave out --kafka-tls", false},
		"unknown authority":      {settings{broker: s.TLS, ca: stranger}, "--kafka-ca", true},
		"no client certificate":  {settings{broker: s.MutualTLS, ca: s.PEMFile}, "--kafka-cert", false},
		"bad client certificate": {settings{broker: s.MutualTLS, ca: s.PEMFile, cert: stranger}, "--kafka-cert", false},
		"SASL is missing":        {settings{broker: s.SASL}, "add --kafka-sasl", false},
		"SASL is not wanted":     {settings{broker: s.Plain, sasl: "plain", password: password}, "leave out --kafka-sasl", true},
		"wrong PLAIN password":   {settings{broker: s.SASL, sasl: "plain", password: password}, "--kafka-password", true},
		"wrong SCRAM password":   {settings{broker: s.SASL, sasl: "scram-sha-512", password: password}, "--kafka-password", true},
	} {
		t.Run(name, func(t *testing.T) {
			r := connect(t, c.settings).with(func(o *kafka.Options) { o.Timeout = 2 * time.Second })
			_, err := r.client.Topics(r.ctx)
			t.Log(err)
			wantFlagAndNoSecret(t, err, c.flag, password)
			if testrig.RealKafka() && c.finalOnApache && kafka.Temporary(err) {
				t.Errorf("got the passing error %v, want a final one", err)
			}
		})
	}
}

func TestTopicsAreCreatedAndGrown(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	made := must(r.client.Topic(r.ctx, r.topic))
	if made.Partitions != 2 || made.ID == "" {
		t.Fatalf("got %+v, want 2 partitions and an id", made)
	}
	grown := made
	grown.Partitions = 5
	wantEqual(t, "topics", []kafka.Topic{
		must(r.client.CreateTopic(r.ctx, r.topic, 9, nil)), must(r.client.GrowTopic(r.ctx, r.topic, 5)), must(r.client.GrowTopic(r.ctx, r.topic, 3)),
	}, []kafka.Topic{made, grown, grown})

	if _, err := r.client.EndOffsets(r.ctx, r.topic+"-not"); !errors.Is(err, kafka.ErrNoTopic) {
		t.Errorf("got %v, want ErrNoTopic", err)
	}
}

func TestStartOffsets(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	p, began := r.producer(), time.Now().Add(-time.Hour).Truncate(time.Second)
	for minute := range 10 {
		r.check(p.SendTo(r.ctx, minute/8, kafka.Message{Time: began.Add(time.Duration(minute) * time.Minute).UnixMilli()}))
		r.check(p.Flush(r.ctx))
	}
	offsets := func(positions []kafka.Position) []int64 { return []int64{positions[0].Offset, positions[1].Offset} }
	within := began.Add(150 * time.Second).Format(time.RFC3339)
	for start, want := range map[string][]int64{kafka.Earliest: {0, 0}, kafka.Latest: {8, 2}, "1960-01-01T00:00:00Z": {0, 0}, within: {3, 0}} {
		client := r.with(func(o *kafka.Options) { o.Start = start }).client
		wantEqual(t, start, offsets(must(client.StartOffsets(r.ctx, r.topic))), want)
	}
	wantEqual(t, "after the first partition's last", offsets(must(r.client.OffsetsAt(r.ctx, r.topic, began.Add(9*time.Minute)))), []int64{8, 1})
}
