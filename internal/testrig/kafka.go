package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// KafkaServer is an Apache Kafka that one test has to itself.
type KafkaServer struct {
	t       testing.TB
	dir     string
	address string
	env     []string // for .ci/servers
}

// PrivateKafka starts an Apache Kafka that the test may stop and restart, with
// further lines for its server.properties. That takes seconds, so the test is
// skipped with -short and unless the run is on real servers.
func PrivateKafka(t testing.TB, properties ...string) *KafkaServer {
	t.Helper()
	return startKafka(t, properties)
}

func startKafka(t testing.TB, properties []string, env ...string) *KafkaServer {
	t.Helper()
	if !RealKafka() || testing.Short() {
		t.Skipf("needs Apache Kafka: set %s with .ci/servers start, and leave out -short", brokersVariable)
	}
	s := &KafkaServer{t: t, dir: t.TempDir(), env: env}
	if err := os.WriteFile(filepath.Join(s.dir, "kafka.extra"), []byte(strings.Join(properties, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Kill)
	s.Start()
	return s
}

// Brokers returns the server's address, which restarts do not change.
func (s *KafkaServer) Brokers() []string { return []string{s.address} }

// Start starts the server again, with its data, and waits until it serves.
func (s *KafkaServer) Start() {
	s.t.Helper()
	_, s.address, _ = strings.Cut(strings.TrimSpace(s.run("start")), "=")
}

// Stop shuts the server down cleanly.
func (s *KafkaServer) Stop() {
	s.t.Helper()
	s.run("stop")
}

// Kill ends the server as a crash would.
func (s *KafkaServer) Kill() {
	s.t.Helper()
	s.run("kill")
}

func (s *KafkaServer) run(command string) string {
	s.t.Helper()
	_, source, _, _ := runtime.Caller(0)
	script := exec.Command(filepath.Join(filepath.Dir(source), "..", "..", ".ci", "servers"), command, "kafka")
	script.Env = append(os.Environ(), "SERVERS_DIR="+s.dir, "KAFKA_PORT=", "KAFKA_CONTROLLER_PORT=")
	script.Env = append(script.Env, s.env...)
	var complaints strings.Builder
	script.Stderr = &complaints
	out, err := script.Output()
	if err != nil {
		s.t.Fatalf("servers %s kafka: %v\n%s", command, err, complaints.String())
	}
	return string(out)
}
