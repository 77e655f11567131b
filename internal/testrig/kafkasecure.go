package testrig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/freshet/internal/embedded"
)

// SecuredKafka holds the addresses of listeners that ask for different proofs.
type SecuredKafka struct {
	Plain, TLS, MutualTLS string
	SASL, SASLOverTLS     string // with PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
	// PEMFile holds a self-signed certificate for 127.0.0.1 and its key. It
	// serves as authority, and as the certificate of broker and client.
	PEMFile        string
	User, Password string
}

// SecureKafka starts a private Apache Kafka with all the listeners if the run
// is on real servers, and otherwise an embedded broker for each.
func SecureKafka(t testing.TB) SecuredKafka {
	t.Helper()
	s := SecuredKafka{PEMFile: SelfSigned(t), User: "ada", Password: rand.Text()}
	if RealKafka() {
		s.startReal(t)
	} else {
		s.startEmbedded(t)
	}
	return s
}

func (s *SecuredKafka) startReal(t testing.TB) {
	t.Helper()
	for _, address := range []*string{&s.TLS, &s.MutualTLS, &s.SASL, &s.SASLOverTLS} {
		*address = "127.0.0.1:" + unusedPort(t)
	}
	properties := []string{
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_PLAINTEXT,BOTH:SASL_SSL",
		"ssl.keystore.type=PEM", "ssl.keystore.location=" + s.PEMFile,
		"ssl.truststore.type=PEM", "ssl.truststore.location=" + s.PEMFile,
		"listener.name.mutual.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
	}
	for _, listener := range []string{"sasl", "both"} {
		const setting = "listener.name.%s.%s.sasl.jaas.config=org.apache.kafka.common.security.%s required %s;"
		properties = append(properties,
			fmt.Sprintf(setting, listener, "plain", "plain.PlainLoginModule", fmt.Sprintf("user_%s=%q", s.User, s.Password)),
			fmt.Sprintf(setting, listener, "scram-sha-256", "scram.ScramLoginModule", ""),
			fmt.Sprintf(setting, listener, "scram-sha-512", "scram.ScramLoginModule", ""))
	}
	s.Plain = startKafka(t, properties,
		fmt.Sprintf("KAFKA_MORE_LISTENERS=TLS://%s,MUTUAL://%s,SASL://%s,BOTH://%s", s.TLS, s.MutualTLS, s.SASL, s.SASLOverTLS),
		fmt.Sprintf("KAFKA_FORMAT_OPTIONS=-S SCRAM-SHA-256=%[1]s -S SCRAM-SHA-512=%[1]s", "[name="+s.User+",password="+s.Password+"]"),
	).address
}

func (s *SecuredKafka) startEmbedded(t testing.TB) {
	t.Helper()
	start := func(options ...kfake.Opt) string {
		server, err := embedded.StartKafka(options...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(server.Close)
		return server.Brokers()[0]
	}
	pair, err := tls.LoadX509KeyPair(s.PEMFile, s.PEMFile)
	if err != nil {
		t.Fatal(err)
	}
	oneWay := &tls.Config{Certificates: []tls.Certificate{pair}}
	mutual := oneWay.Clone()
	mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	mutual.ClientCAs.AddCert(pair.Leaf)
	sasl := []kfake.Opt{kfake.EnableSASL()}
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		sasl = append(sasl, kfake.Superuser(mechanism, s.User, s.Password))
	}
	s.Plain, s.TLS, s.MutualTLS = start(), start(kfake.TLS(oneWay)), start(kfake.TLS(mutual))
	s.SASL, s.SASLOverTLS = start(sasl...), start(append(sasl, kfake.TLS(oneWay))...)
}

// SelfSigned writes a new certificate for 127.0.0.1 and its key to one PEM file, and returns its path.
func SelfSigned(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Freshet tests"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
	}
	certificate, signing := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	secret, encoding := x509.MarshalPKCS8PrivateKey(key)
	path := filepath.Join(t.TempDir(), "self-signed.pem")
	content := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	if err := errors.Join(signing, encoding, os.WriteFile(path, content, 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}
