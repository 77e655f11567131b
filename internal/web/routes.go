package web

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
)

//go:embed openapi.yaml dashboard
var files embed.FS

// route is one operation of openapi.yaml.
type route struct {
	method, path string
	access       access
	// params are the query parameters that it takes. Any other is an error.
	params []string
	serve  handler
}

// handler writes an answer, or returns why there is none.
type handler func(w http.ResponseWriter, r *http.Request, p *params) error

func (s *Server) routes() []route {
	const get, post = http.MethodGet, http.MethodPost
	return []route{
		{get, "/v1/recommendations", private, []string{"user", "session", "count", "offset", "tag", "exclude", "explain"}, s.ask(s.recommendations)},
		{get, "/v1/similar", private, []string{"item", "count"}, s.ask(s.similar)},
		{get, "/v1/predictions", private, []string{"user", "item"}, s.ask(predictions)},
		{get, "/v1/explanation", private, []string{"user", "item"}, s.ask(explanation)},
		{get, "/v1/history", private, []string{"user", "count", "offset"}, s.ask(history)},
		{post, "/v1/events", private, []string{"topic"}, s.postEvents},
		{get, "/v1/stats", private, nil, s.stats},
		{get, "/v1/overview", private, []string{"since"}, s.overview},
		{get, "/v1/rejections", private, []string{"count"}, s.rejections},
		{get, "/v1/suggestions", private, nil, s.suggestions},
		{get, "/healthz", public, nil, health},
		{get, "/readyz", public, nil, s.readiness},
		{get, "/metrics", public, nil, s.metrics.serve},
		{get, "/openapi.yaml", page, nil, serveFile},
		{get, "/dashboard/{file}", page, nil, serveFile},
		{get, "/", page, nil, serveFile},
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, rt := range s.routes() {
		pattern := rt.path
		if pattern == "/" {
			pattern = "/{$}"
		}
		mux.Handle(pattern, s.metrics.measure(rt.path, s.guarded(rt)))
	}
	mux.Handle("/", s.metrics.measure("other", s.guarded(route{access: page})))
	return mux
}

var errNoRoute = refuse(http.StatusNotFound, "no such route; /openapi.yaml lists them")

func (s *Server) guarded(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		maps.Copy(w.Header(), safetyHeaders)
		err := s.admit(w, r, rt.access)
		if err == nil {
			err = rt.dispatch(w, r)
		}
		if err == nil {
			return
		}
		why, ok := errors.AsType[*requestError](err)
		if !ok { // Kafka, Redis or the model is not there yet.
			why = refuse(http.StatusServiceUnavailable, "%v", err)
			w.Header().Set("Retry-After", "1")
		}
		_ = reply(w, why.status, why) // It is only text.
	}
}

func (rt route) dispatch(w http.ResponseWriter, r *http.Request) error {
	switch {
	case rt.serve == nil:
		return errNoRoute
	case r.Method != rt.method && (r.Method != http.MethodHead || rt.method != http.MethodGet):
		w.Header().Set("Allow", rt.method)
		return refuse(http.StatusMethodNotAllowed, "%s takes %s", rt.path, rt.method)
	case rt.access != private: // Probes and links add parameters of their own.
		return rt.serve(w, r, nil)
	}
	p := parseParams(r.URL.RawQuery, rt.params)
	if p.err != nil {
		return p.err
	}
	return rt.serve(w, r, p)
}

// requestError is an error with its status, in the form that a client gets it.
type requestError struct {
	status  int
	Message string `json:"error"`
	// Events are the bad ones of a post.
	Events []badEvent `json:"events,omitempty"`
}

func (e *requestError) Error() string { return e.Message }

func refuse(status int, format string, args ...any) *requestError {
	return &requestError{status: status, Message: fmt.Sprintf(format, args...)}
}

func reply(w http.ResponseWriter, status int, answer any) error {
	body, err := json.Marshal(answer)
	if err != nil {
		return refuse(http.StatusInternalServerError, "encode the answer: %v", err)
	}
	send(w, status, jsonType, append(body, '\n'))
	return nil
}

const jsonType = "application/json"

func send(w http.ResponseWriter, status int, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has gone needs no answer.
}

// fileTypes does not depend on the machine's table, which a browser may not agree with.
var fileTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8",
	".svg": "image/svg+xml", ".yaml": "application/yaml",
}

func serveFile(w http.ResponseWriter, r *http.Request, _ *params) error {
	name := r.URL.Path[1:]
	if name == "" {
		name = "dashboard/index.html"
	}
	body, err := files.ReadFile(name)
	if err != nil {
		return errNoRoute
	}
	send(w, http.StatusOK, fileTypes[path.Ext(name)], body)
	return nil
}
