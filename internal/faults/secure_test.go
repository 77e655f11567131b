//go:build linux

package faults_test

import (
	"fmt"
	"maps"
	"net/url"
	"strings"
	"testing"

	"example.com/freshet/internal/testrig"
)

func TestProductionConnectionsKeepTheirSecrets(t *testing.T) {
	begin(t)
	broker, server, certificates := testrig.SecureKafka(t), testrig.PrivateRedis(t), testrig.NewCertificates(t)
	r := newRig(t, setup{partitions: 2, unkeyed: true, brokers: []string{broker.Plain}, redis: server.URL()})
	login := server.AddUser(r.name)
	_, redisPassword, _ := strings.Cut(login, ":")
	files := url.Values{"ca": {certificates.CA}, "cert": {certificates.Cert}, "key": {certificates.Key}}
	r.settings["redis"] = "rediss://" + login + "@" + server.ServeTLS(certificates) + "?" + files.Encode()
	r.settings["log-level"] = "debug"
	base := r.settings
	sasl := func(address, mechanism, ca string) map[string]string {
		return map[string]string{"brokers": address, "kafka-sasl": mechanism, "kafka-user": broker.User, "kafka-password": broker.Password, "kafka-ca": ca}
	}
	var seen []string
	for i, connection := range []map[string]string{
		{"brokers": broker.TLS, "kafka-ca": broker.PEMFile},
		{"brokers": broker.MutualTLS, "kafka-ca": broker.PEMFile, "kafka-cert": broker.PEMFile, "kafka-key": broker.PEMFile},
		sasl(broker.SASL, "scram-sha-256", ""),
		sasl(broker.SASLOverTLS, "plain", broker.PEMFile),
		sasl(broker.SASLOverTLS, "scram-sha-512", broker.PEMFile),
	} {
		r.settings = maps.Clone(base)
		maps.Copy(r.settings, connection)
		// Each takes over from the one before, and they forward to each other.
		if r.start(); i > 1 {
			r.workers[0].stop()
		}
		r.reports()
		r.sendSome(300)
		r.exact()
	}
	r.run("status")
	r.run("status", "--json")
	r.run("replay", "--from-kafka")
	r.run("snapshot", "export", "-")
	r.run("run", "--help")
	r.exact()
	for _, path := range []string{"/v1/stats", "/metrics", "/readyz"} {
		_, body, err := r.workers[0].get(path, nil)
		check(err)
		seen = append(seen, string(body))
	}
	seen = append(seen, fmt.Sprint(r.dump()))

	r.start("--kafka-password", broker.Password+"-wrong").refuses("--kafka-password")
	r.start("--redis", strings.Replace(base["redis"], redisPassword, redisPassword+"-wrong", 1)).refuses("--redis")
	r.start("--redis", "redis://"+login+"/%zz@127.0.0.1").refuses("--redis")
	server.Kill()
	r.workers[0].notReady("Redis")
	seen = append(seen, fmt.Sprint(r.workers[0].stats()))
	r.start().refuses("Redis")

	for _, p := range r.processes {
		seen = append(seen, p.out.String(), p.log.String())
	}
	for _, text := range seen {
		for _, secret := range []string{broker.Password, redisPassword, "PRIVATE KEY"} {
			if i := strings.Index(text, secret); i >= 0 {
				t.Errorf("a secret got out: %.200q", text[max(i-100, 0):])
			}
		}
	}
}
