package web_test

import (
	"encoding/base64"
	"net"
	"net/http"
	"strings"
	"testing"

	"example.com/freshet/internal/web"
)

const token = "a-secret-for-the-tests"

// eachGuarded asks for every route that is not public, and checks that the others answer.
func (s *site) eachGuarded(pages bool, status int, text string, headers ...string) {
	s.Helper()
	for _, route := range web.Routes() {
		a := s.do(route.Method, strings.Replace(route.Path, "{file}", "main.js", 1), strings.NewReader(click), headers...)
		if route.Public || route.Page && !pages {
			a.want(http.StatusOK)
		} else {
			a.want(status, text)
		}
		same(s, "CORS header of "+route.Path, a.header.Get("Access-Control-Allow-Origin"), "")
		same(s, "framing of "+route.Path, strings.Contains(a.header.Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
	}
	same(s, "records in Kafka", s.written(), []int64{0})
}

func TestOtherSitesAreRefused(t *testing.T) {
	s := newRig(t, 1).start()
	s.eachGuarded(false, http.StatusForbidden, "other sites", "Origin", "https://elsewhere.example")
	s.eachGuarded(false, http.StatusForbidden, "other sites", "Origin", "null")
	s.eachGuarded(false, http.StatusForbidden, "other sites", "Sec-Fetch-Site", "cross-site")
	s.eachGuarded(false, http.StatusForbidden, "other sites", "Sec-Fetch-Site", "same-site")
	// After DNS rebinding, a page is of the same origin, but under its own name.
	for _, name := range []string{"elsewhere.example:8080", "localhost.elsewhere.example", "127.0.0.1.elsewhere.example"} {
		s.eachGuarded(true, http.StatusForbidden, "--http-token", "Host", name, "Origin", "http://"+name, "Sec-Fetch-Site", "same-origin")
	}
	for _, name := range []string{"localhost:8080", "127.0.0.1", "[::1]:8080"} {
		s.post(click, "Host", name, "Origin", "http://"+name).want(http.StatusOK)
	}
}

func TestTokenGuardsAllButHealthAndMetrics(t *testing.T) {
	r := newRig(t, 1)
	r.config.Address, r.config.Token = ":0", token
	s := r.start()
	basic := func(password string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte("anyone:"+password))
	}
	for _, given := range []string{"", token, "Bearer", "Bearer wrong", "Bearer " + token + "x", "Bearer " + token[1:], basic("wrong")} {
		s.eachGuarded(true, http.StatusUnauthorized, "--http-token", "Authorization", given)
	}
	s.eachGuarded(false, http.StatusForbidden, "other sites", "Authorization", basic(token), "Origin", "https://elsewhere.example")
	s.post(click, "Host", "recommender.example").want(http.StatusOK)
	s.post(click, "Authorization", basic(token)).want(http.StatusOK)
	if host, _, _ := net.SplitHostPort(s.Advertised()); net.ParseIP(host) == nil || net.ParseIP(host).IsUnspecified() {
		t.Errorf("got the address %q, want one that can be dialled", s.Advertised())
	}
}

func TestHealthOnly(t *testing.T) {
	r := newRig(t, 1)
	r.config.Address, r.config.HealthOnly = "0.0.0.0:0", true
	r.start().eachGuarded(true, http.StatusForbidden, "--http-token")
}

func TestListenRefuses(t *testing.T) {
	r := newRig(t, 1)
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = taken.Close() }()
	for options, want := range map[web.Options]string{
		{Address: "0.0.0.0:0"}:                      "--http-token",
		{Address: ":0"}:                             "--http-token",
		{Address: "[::]:0"}:                         "--http-token",
		{Address: "8080"}:                           "HOST:PORT",
		{Address: "127.0.0.1:0", Token: "a b"}:      "--http-token",
		{Address: "127.0.0.1:0", Advertise: "h://"}: "--http-advertise",
		{Address: taken.Addr().String()}:            "--http off",
	} {
		r.config.Options = options
		if _, err := web.Listen(t.Context(), r.config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", options, err, want)
		}
	}
}

func TestWhereAServerListens(t *testing.T) {
	r := newRig(t, 1)
	listen := func(options web.Options) *web.Server {
		r.config.Options = options
		s := must(web.Listen(t.Context(), r.config))
		t.Cleanup(s.Close)
		return s
	}
	first, second := listen(web.DefaultOptions()).URL(), listen(web.DefaultOptions()).URL()
	if first == second || !strings.HasPrefix(first, "http://127.0.0.1:") || !strings.HasPrefix(second, "http://127.0.0.1:") {
		t.Errorf("got %s and %s, want two ports of loopback", first, second)
	}
	for _, off := range []string{web.Off, ""} {
		s := listen(web.Options{Address: off})
		same(t, "a server that is off", []any{s.URL(), s.Advertised(), s.Serve(t.Context(), nil)}, []any{"", "", nil})
	}
	named := listen(web.Options{Address: "127.0.0.1:0", Advertise: "worker-1"})
	same(t, "advertised", named.Advertised(), strings.Replace(named.URL(), "http://127.0.0.1", "worker-1", 1))
	same(t, "advertised", listen(web.Options{Address: "127.0.0.1:0", Advertise: "worker-1:80"}).Advertised(), "worker-1:80")
}
