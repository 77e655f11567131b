package snapshot

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
)

// ErrFull matches the error of a write that Redis refused for lack of memory.
var ErrFull = errors.New("out of memory")

// Error is a failure of Redis or of the way to it.
type Error struct {
	// Address is the server, without secrets.
	Address string
	// Fix says what the operator can do.
	Fix string
	// Passing is true when trying again later may work with the same settings.
	Passing bool
	Err     error
}

func (e *Error) Error() string { return fmt.Sprintf("Redis at %s: %v; %s", e.Address, e.Err, e.Fix) }

func (e *Error) Unwrap() error { return e.Err }

// Is matches ErrFull.
func (e *Error) Is(target error) bool { return target == ErrFull && redis.IsOOMError(e.Err) }

// IsPassing reports whether err is a Redis failure that is worth waiting out.
func IsPassing(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Passing
}

// Explain turns an error of go-redis into an [*Error]. It leaves nil and a
// cancellation as they are.
func (c *Client) Explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	fix, passing := diagnose(err, c.namespace)
	return &Error{Address: c.address, Fix: fix, Passing: passing, Err: err}
}

func diagnose(err error, namespace string) (fix string, passing bool) {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	_, answered := errors.AsType[redis.Error](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case redis.IsAuthError(err), redis.HasErrorPrefix(err, "AUTH"):
		return "check the login in --redis (redis://user:password@host)", false
	case redis.IsPermissionError(err):
		return fmt.Sprintf("give the user in --redis the ACL rules ~%s:* +@read +@write +@scripting +@connection +time +cluster|slots", namespace), false
	case untrusted:
		return "name the server as its certificate does, and add ?ca=FILE to --redis for a private authority", false
	case plain:
		return "the server does not speak TLS: start --redis with redis://", false
	case network != nil && network.Op == "remote error":
		return "the server refused the TLS handshake: add ?cert=FILE&key=FILE to --redis, with a certificate that it trusts", false
	case redis.IsOOMError(err):
		return "raise its maxmemory or free some memory", true
	case redis.IsReadOnlyError(err):
		return "it is a replica: wait for the failover to end, or point --redis at the master", true
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		return "something else uses these keys: choose another --namespace", false
	case redis.HasErrorPrefix(err, "unknown command"):
		return "--redis must name Redis 7 or later; for a Sentinel, add ?master_name=NAME", false
	case redis.HasErrorPrefix(err, "DB index"), redis.HasErrorPrefix(err, "SELECT"):
		return "remove or correct the database number in --redis", false
	case answered:
		return "if this lasts, see the server's log", true
	default:
		return "check that it is running and that --redis is right (TLS needs rediss://, and perhaps cert and key)", true
	}
}
