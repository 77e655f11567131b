// Package testrig gives tests their servers and the means to disturb them.
//
// With the variables that .ci/servers prints, tests share a real Kafka and a
// real Redis. Without them each test gets embedded ones.
package testrig

import (
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"example.com/freshet/internal/embedded"
)

const (
	brokersVariable = "FRESHET_TEST_BROKERS"
	redisVariable   = "FRESHET_TEST_REDIS"
)

// Kafka returns broker addresses. They may be shared: take topics from Name.
func Kafka(t testing.TB) []string {
	t.Helper()
	if RealKafka() {
		return strings.Split(os.Getenv(brokersVariable), ",")
	}
	server, err := embedded.StartKafka()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.Brokers()
}

// RealKafka reports whether Kafka returns Apache Kafka.
func RealKafka() bool { return os.Getenv(brokersVariable) != "" }

// Redis returns a server's URL. It may be shared: take namespaces from Name.
func Redis(t testing.TB) string {
	t.Helper()
	if url := os.Getenv(redisVariable); url != "" {
		return url
	}
	server, err := embedded.StartRedis()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	return server.URL()
}

// Name returns a name for a topic, group or namespace that no other call returns.
func Name(t testing.TB) string {
	test := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return -1
	}, strings.ToLower(t.Name()))
	return test[:min(len(test), 32)] + "-" + strings.ToLower(rand.Text()[:10])
}
