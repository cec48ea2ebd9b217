package e2e

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuotasAreSetByScopeAndGoWithTheirOwner(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann, bob := s.addUser("ann"), s.addUser("bob")
	ann.addFilter("f", "ztf", allZTF)
	assert.Contains(t, ann.fails(1, "quota", "set", "--filters", "9"), "only an administrator")
	assert.Contains(t, s.fails(2, "quota", "set", "--daily-bytes", "lots"), "not a size")
	s.fails(2, "quota", "set", "--user", "", "--filters", "0")
	s.ok("quota", "set", "--daily-bytes", "10MB", "--filters", "1")
	s.ok("quota", "set", "--user", ann.name, "--daily-bytes", "5", "--filters", "unlimited")
	s.ok("quota", "set", "--user", ann.name, "--daily-bytes", "default")
	s.ok("quota", "set", "--filter", ann.name+".f", "--daily-bytes", "1KiB")

	const everyone = `{"daily_bytes":10000000,"filters":1}`
	assert.JSONEq(t, fmt.Sprintf(`[%s,{"user":%q,"filters":-1},{"filter":"%[2]s.f","daily_bytes":1024}]`, everyone, ann.name), ann.ok("quota", "show", "--json"))
	assert.JSONEq(t, "["+everyone+"]", bob.ok("quota", "show", "--json"))
	ann.addFilter("g", "ztf", allZTF)
	bob.addFilter("f", "ztf", allZTF)
	assert.Contains(t, bob.fails(1, "sql", "--stream", "ztf", "--sql", "CREATE STREAM g AS "+allZTF), "your quota is 1 filter")

	s.ok("user", "rm", ann.name)
	file := writeFile(t, "backup", "")
	s.ok("backup", file)
	assert.NotRegexp(t, `"quota\.(user|filter)`, readFile(t, file))
}

func TestTheFilterQuotaHoldsAcrossServers(t *testing.T) {
	t.Parallel()
	s := newStackOn(t, lonelyBroker(t), nil)
	ann, urls := s.addUser("ann"), []string{s.env["URL"], "http://" + freeAddress()}
	s.ok("quota", "set", "--filters", "3")
	s.serve(s.with(env{"URL": urls[1]}), "server started", "server")
	add := func(i int) int {
		status, _ := request(t, ann.token, http.MethodPost, urls[i%2]+"/api/filters", fmt.Sprintf(`{"name":"f%d","stream":"ztf","sql":%q}`, i, allZTF))
		return status
	}
	statuses := make([]int, 16)
	var adding sync.WaitGroup
	for i := range statuses {
		adding.Go(func() { statuses[i] = add(i) })
	}
	adding.Wait()
	assert.Len(t, only(statuses, func(status int) bool { return status == http.StatusCreated }), 3, statuses)
	assert.Len(t, only(statuses, func(status int) bool { return status == http.StatusForbidden }), 13, statuses)

	ann.ok("filter", "rm", parse[[]struct{ Name string }](t, ann.ok("filter", "list", "--json"))[0].Name)
	assert.Equal(t, []int{http.StatusCreated, http.StatusForbidden}, []int{add(100), add(101)})
}
