package web

import (
	"errors"
	"fmt"
	"net"
	"strings"
)

// The words that --http takes besides an address.
const (
	// Auto is port 8080 of loopback, or a free port when that one is taken.
	Auto = "auto"
	// Off serves nothing, as does an empty address.
	Off = "off"
)

// Options say where the server listens and whom it answers.
type Options struct {
	// Address (--http) is host:port, Auto or Off.
	Address string
	// Token (--http-token), if set, is needed for everything but health and
	// metrics. Any address other than loopback needs one.
	Token string
	// HealthOnly (--http-health-only) lets the server start without a token on
	// any address. Until it has one, it serves only health and metrics.
	HealthOnly bool
	// Advertise (--http-advertise) is the host, or host:port, at which other
	// workers reach this one, when the listener's own address will not do.
	Advertise string
}

// DefaultOptions listens on loopback.
func DefaultOptions() Options { return Options{Address: Auto} }

// Validate reports the first option that cannot work.
func (o Options) Validate() error {
	if o.off() {
		return nil
	}
	if _, port, err := net.SplitHostPort(o.Address); o.Address != Auto && (err != nil || port == "") {
		return fmt.Errorf("--http is %q; use HOST:PORT such as %s, or %s, or %s", o.Address, usualAddress, Auto, Off)
	}
	if strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("--http-token must be printable ASCII without spaces")
	}
	if strings.ContainsAny(o.Advertise, "/@?# ") {
		return errors.New("--http-advertise must be HOST or HOST:PORT, not a URL")
	}
	return nil
}

func (o Options) off() bool { return o.Address == Off || o.Address == "" }
