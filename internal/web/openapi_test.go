package web_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"example.com/freshet/internal/web"
)

// document is openapi.yaml, made stricter: an answer may hold no field that it does not name.
var document = sync.OnceValue(func() *openapi3.T {
	doc := must(openapi3.NewLoader().LoadFromFile("openapi.yaml"))
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				for _, content := range response.Value.Content {
					closeObjects(content.Schema.Value)
				}
			}
		}
	}
	return doc
})

func closeObjects(s *openapi3.Schema) {
	if more := &s.AdditionalProperties; s.Type.Is("object") && more.Has == nil && more.Schema == nil {
		more.Has = new(false)
	}
	for _, property := range s.Properties {
		closeObjects(property.Value)
	}
	if s.Items != nil {
		closeObjects(s.Items.Value)
	}
}

// conform holds an answer against the document, and the request too if the server took it.
func (a answer) conform(request *http.Request) {
	a.Helper()
	request = &http.Request{Method: request.Method, URL: request.URL} // The client may still be sending the body.
	item := document().Paths.Value(request.URL.Path)
	if item == nil || item.GetOperation(request.Method) == nil {
		return
	}
	asked := &openapi3filter.RequestValidationInput{
		Request: request, Route: &routers.Route{Spec: document(), PathItem: item, Operation: item.GetOperation(request.Method)},
		Options: &openapi3filter.Options{ExcludeRequestBody: true, SkipSettingDefaults: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc},
	}
	if err := openapi3filter.ValidateRequest(a.Context(), asked); err != nil && a.status == http.StatusOK {
		a.Errorf("the server took %s, which the document does not allow: %v", request.URL, err)
	}
	given := &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: a.status, Header: a.header, Options: &openapi3filter.Options{IncludeResponseStatus: true},
	}
	if err := openapi3filter.ValidateResponse(a.Context(), given.SetBodyBytes([]byte(a.body))); err != nil {
		a.Errorf("the answer to %s is not as the document says: %v", request.URL, err)
	}
}

func TestDocumentNamesEveryRouteAndParameter(t *testing.T) {
	if err := must(openapi3.NewLoader().LoadFromFile("openapi.yaml")).Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	describe := func(method, path string, params []string, public bool) string {
		return method + " " + path + "?" + strings.Join(slices.Sorted(slices.Values(params)), "&") + map[bool]string{true: " (public)"}[public]
	}
	var got, want []string
	for path, item := range document().Paths.Map() {
		for method, operation := range item.Operations() {
			var params []string
			for _, p := range operation.Parameters {
				params = append(params, p.Value.Name)
			}
			got = append(got, describe(method, path, params, operation.Security != nil && len(*operation.Security) == 0))
		}
	}
	for _, r := range web.Routes() {
		if !r.Page {
			want = append(want, describe(r.Method, r.Path, r.Params, r.Public))
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	same(t, "operations", got, want)
}

// examples has a query that works on the sample for each route that is read.
func (r *rig) examples() map[string]string {
	films := r.sample.Films()
	queries := map[string]string{
		"/v1/recommendations": "user=ada", "/v1/history": "user=ada", "/v1/similar": "item=" + films[0].ID,
		"/v1/explanation": "user=ada&item=" + films[2].ID, "/v1/predictions": "user=ada",
	}
	for _, film := range films[:20] {
		queries["/v1/predictions"] += "&item=" + film.ID
	}
	targets := map[string]string{}
	for _, route := range web.Routes() {
		if route.Method == http.MethodGet {
			targets[route.Path] = strings.Replace(route.Path, "{file}", "main.js", 1) + "?" + queries[route.Path]
		}
	}
	return targets
}

func TestEveryRouteAnswersAsDocumented(t *testing.T) {
	s := newRig(t, 1).start().learnSample(300)
	s.eventually("a sample", func() bool { return strings.Contains(s.get("/v1/overview").body, "events_per_second") })
	for _, target := range s.examples() {
		s.do(http.MethodGet, target, nil).want(http.StatusOK)
	}
}
