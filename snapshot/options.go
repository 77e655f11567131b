package snapshot

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Options say where the lists and checkpoints live.
type Options struct {
	// URL is redis://[user:password@]host[:port][/database], or rediss:// for
	// TLS. A cluster is recognised from any one of its nodes. Parameters:
	//
	//	ca                 PEM file of the authorities to trust
	//	cert, key          PEM files of a client certificate
	//	master_name        the host is a Sentinel that watches this master
	//	sentinel_username  the Sentinels' own login, if they have one
	//	sentinel_password
	//	addr               one more Sentinel or cluster node; may be repeated
	//
	// go-redis's dial_timeout, read_timeout, write_timeout, max_retries,
	// pool_size, protocol, client_name and skip_verify work too.
	URL string
	// Namespace starts every key.
	Namespace string
}

// DefaultOptions returns the options for a Redis on this machine.
func DefaultOptions() Options {
	return Options{URL: "redis://localhost:6379", Namespace: "freshet"}
}

// A namespace has no colon, so that it is never the start of another's keys, and
// nothing that SCAN, Redis Cluster or a Kafka topic name would treat specially.
var validNamespace = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Validate reports the first option that cannot work.
func (o Options) Validate() error {
	_, err := o.clientOptions()
	return err
}

// String describes the options without their secrets.
func (o Options) String() string { return o.Redacted() + ", namespace " + o.Namespace }

// GoString keeps secrets out of %#v.
func (o Options) GoString() string { return o.String() }

// Redacted returns the URL without its login and parameters.
func (o Options) Redacted() string {
	u, err := o.parseURL()
	if err != nil {
		return "(invalid URL)"
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

var databasePath = regexp.MustCompile(`^/?\d{0,9}$`)

// parseURL never quotes the URL: an unescaped password can end up in any part of it.
func (o Options) parseURL() (*url.URL, error) {
	u, err := url.Parse(o.URL)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" ||
		!databasePath.MatchString(u.Path) || u.Fragment != "" || strings.Contains(u.RawQuery, "@") {
		return nil, errors.New("--redis must look like redis://[user:password@]host:6379[/database], " +
			"or rediss:// for TLS; percent-encode special characters in a password")
	}
	return u, nil
}

func (o Options) clientOptions() (*redis.UniversalOptions, error) {
	if !validNamespace.MatchString(o.Namespace) {
		return nil, fmt.Errorf("--namespace %q must be 1 to 100 letters, digits, dots, dashes or underscores, "+
			"and start with a letter or digit", o.Namespace)
	}
	u, err := o.parseURL()
	if err != nil {
		return nil, err
	}
	query, tuning := u.Query(), url.Values{}
	for name, values := range query {
		switch name {
		case "ca", "cert", "key", "master_name", "sentinel_username", "sentinel_password", "addr":
		case "dial_timeout", "read_timeout", "write_timeout", "max_retries", "pool_size", "protocol", "client_name", "skip_verify":
			tuning[name] = values
		default:
			return nil, errors.New("--redis has an unknown parameter: use ca, cert, key, master_name, sentinel_username, " +
				"sentinel_password, addr, dial_timeout, read_timeout, write_timeout, max_retries, pool_size, protocol, " +
				"client_name or skip_verify")
		}
	}
	for _, addr := range query["addr"] {
		if _, _, err := net.SplitHostPort(addr); err != nil {
			return nil, errors.New("--redis: each addr parameter must be host:port")
		}
	}
	u.RawQuery = tuning.Encode()
	node, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	if err := addCertificates(node.TLSConfig, query); err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	return &redis.UniversalOptions{
		Addrs:            append([]string{node.Addr}, query["addr"]...),
		DB:               node.DB,
		Username:         node.Username,
		Password:         node.Password,
		MasterName:       query.Get("master_name"),
		SentinelUsername: query.Get("sentinel_username"),
		SentinelPassword: query.Get("sentinel_password"),
		TLSConfig:        node.TLSConfig,
		DialTimeout:      node.DialTimeout,
		ReadTimeout:      node.ReadTimeout,
		WriteTimeout:     node.WriteTimeout,
		MaxRetries:       node.MaxRetries,
		PoolSize:         node.PoolSize,
		Protocol:         node.Protocol,
		ClientName:       node.ClientName,
		// Commands are retried anyway; retrying each dial too only delays the error.
		DialerRetries:            1,
		ContextTimeoutEnabled:    true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}, nil
}

func addCertificates(config *tls.Config, query url.Values) error {
	ca, cert, key := query.Get("ca"), query.Get("cert"), query.Get("key")
	if config == nil {
		if ca+cert+key != "" {
			return errors.New("ca, cert and key need TLS: start the URL with rediss://")
		}
		return nil
	}
	// Verify each Sentinel or cluster node under its own name, not the first one's.
	config.ServerName = ""
	if ca != "" {
		authorities, err := os.ReadFile(ca)
		if err != nil {
			return fmt.Errorf("ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return fmt.Errorf("ca: %s holds no PEM certificate", ca)
		}
	}
	if cert+key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return fmt.Errorf("cert and key must both name PEM files: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return nil
}
