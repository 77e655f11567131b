package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// access is who may use a route.
type access int

const (
	// public routes hold no id and no secret.
	public access = iota
	// page routes need the token, and a link on any site may lead to them.
	page
	// private routes need the token, and refuse other sites' pages.
	private
)

var safetyHeaders = http.Header{
	"Content-Security-Policy": {"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"X-Content-Type-Options":       {"nosniff"},
	"X-Frame-Options":              {"DENY"},
	"Referrer-Policy":              {"same-origin"},
	"Cache-Control":                {"no-store"},
}

// admit returns why a request may not use a route, or nil.
func (s *Server) admit(w http.ResponseWriter, r *http.Request, level access) error {
	token := s.config.Token
	switch {
	case level == public:
		return nil
	case level == private && crossOrigin(r):
		return refuse(http.StatusForbidden, "pages of other sites may not use this API; call it from your server")
	case token != "" && !carries(r, token):
		// A browser answers the Basic challenge with its own sign-in box.
		w.Header()["Www-Authenticate"] = []string{`Bearer realm="Freshet"`, `Basic realm="Freshet"`}
		return refuse(http.StatusUnauthorized, "send the worker's --http-token as `Authorization: Bearer TOKEN`, or in a browser as the password of any user name")
	case token == "" && s.config.HealthOnly:
		return refuse(http.StatusForbidden, "this worker serves only /healthz, /readyz and /metrics; start it with --http-token for the rest")
	case token == "" && !isLoopback(r.Host):
		// Another site's name may have been made to resolve to loopback.
		return refuse(http.StatusForbidden, "without --http-token, this worker answers only as localhost or a loopback address")
	}
	return nil
}

// crossOrigin reports whether a browser sent the request for a page of another origin.
func crossOrigin(r *http.Request) bool {
	// The standard check passes every read, so it is shown a write.
	write := http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}
	return new(http.CrossOriginProtection).Check(&write) != nil
}

func carries(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = bearer
	}
	// Comparing hashes keeps the length secret too.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
