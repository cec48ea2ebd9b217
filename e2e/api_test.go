package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHealthNeedsNoToken(t *testing.T) {
	t.Parallel()
	url := newStack(t, nil).env["URL"]
	for _, path := range []string{"/healthz", "/readyz", "/metrics"} {
		status, _ := request(t, "", http.MethodGet, url+path, "")
		assert.Equal(t, http.StatusOK, status, path)
	}
}

func TestOnlyTheOwnerSeesOrChangesAFilter(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann, bob := s.addUser("ann"), s.addUser("bob")
	bob.addFilter("private", "ztf", allZTF)
	bob.addFilter("public", "ztf", allZTF, "--public")
	before := bob.ok("filter", "list", "--json")

	for _, c := range []struct {
		method, path, body string
		status             int
	}{
		{http.MethodGet, "private", "", http.StatusNotFound},
		{http.MethodGet, "private/versions", "", http.StatusNotFound},
		{http.MethodGet, "private/results", "", http.StatusNotFound},
		{http.MethodPatch, "private", `{"public":true}`, http.StatusNotFound},
		{http.MethodDelete, "private", "", http.StatusNotFound},
		{http.MethodGet, "public", "", http.StatusOK},
		{http.MethodGet, "public/versions", "", http.StatusOK},
		{http.MethodPatch, "public", `{"paused":true}`, http.StatusForbidden},
		{http.MethodDelete, "public", "", http.StatusForbidden},
	} {
		status, answer := ann.call(c.method, "/api/filters/"+bob.name+"/"+c.path, c.body)
		assert.Equal(t, c.status, status, "%s %s: %s", c.method, c.path, answer)
	}
	status, _ := ann.call(http.MethodGet, "/api/service-credential", "")
	assert.Equal(t, http.StatusForbidden, status)
	assert.NotContains(t, ann.fails(1, "filter", "show", bob.name+".privat"), "private", "a suggestion gives the name away")

	type listed struct{ Name string }
	assert.Equal(t, []listed{{"public"}}, parse[[]listed](t, ann.ok("filter", "list", "--json")))
	assert.Equal(t, before, bob.ok("filter", "list", "--json"))
	assert.Equal(t, before, s.ok("filter", "list", "--json"), "an administrator sees all")
}
