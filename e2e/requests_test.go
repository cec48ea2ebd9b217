package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAUserWhoAsksTooFastWaitsAlone(t *testing.T) {
	t.Parallel()
	s := newStack(t, env{"REQUEST_RATE": "1"})
	ann, bob, cones := s.addUser("ann"), s.addUser("bob"), writeFile(t, "a.csv", "10,5,x\n")
	exhaust := func() {
		eventually(t, func() error {
			status, answer := ann.call(http.MethodGet, "/api/me", "")
			return want(status == http.StatusTooManyRequests && strings.Contains(answer, "1 requests a second"), "a refusal")
		})
	}
	exhaust()
	status, _ := bob.call(http.MethodGet, "/api/me", "")
	assert.Equal(t, http.StatusOK, status)
	// Our own client waits, and sends its body again.
	ann.ok("filter", "add", "f", "--stream", "ztf", "--sql", allZTF)
	exhaust()
	assert.Equal(t, "1\n", ann.ok("watchlist", "add", "mine", cones))
}

func TestFeedsAndUploadsAreBounded(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann := s.addUser("ann")
	ann.addFilter("f", "ztf", allZTF)
	var last *http.Response
	for range 100 {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.env["URL"]+"/api/filters/-/f/results", nil)
		require.NoError(t, err)
		req.Header.Set("Authorization", "Bearer "+ann.token)
		response, err := http.DefaultClient.Do(req)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, http.StatusOK, response.StatusCode)
		last = response
	}
	assert.Contains(t, ann.fails(1, "filter", "tail", "f"), "limit of 100")
	require.NoError(t, last.Body.Close())
	eventually(t, func() error {
		status, _ := ann.call(http.MethodGet, "/api/filters/-/none/results", "")
		return want(status == http.StatusNotFound, "room for a feed")
	})

	huge := writeFile(t, "huge.fits", "")
	require.NoError(t, os.Truncate(huge, 513<<20))
	assert.Contains(t, ann.fails(1, "watchmap", "add", "huge", huge), "over the limit of 512 MiB")
}
