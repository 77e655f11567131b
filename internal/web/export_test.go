package web

// Route is what the tests hold against the OpenAPI document.
type Route struct {
	Method, Path string
	Params       []string
	Public, Page bool
}

// Routes lists the handlers.
func Routes() (all []Route) {
	for _, r := range new(Server).routes() {
		all = append(all, Route{r.method, r.path, r.params, r.access == public, r.access == page})
	}
	return all
}
