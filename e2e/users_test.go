package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUsersAndTheirTokens(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann := s.addUser("ann")
	ann.addFilter("all", "ztf", allZTF)
	type listed struct {
		Name, Token string
		Admin       bool
	}
	assert.ElementsMatch(t, []listed{{Name: "admin", Admin: true}, {Name: ann.name}}, parse[[]listed](t, s.ok("user", "list", "--json")))
	assert.Contains(t, s.fails(1, "user", "add", ann.name), "already")
	s.fails(2, "user", "add", "under_score")
	assert.Contains(t, s.fails(1, "user", "rm", "admin"), "only administrator")
	for _, args := range [][]string{{"user", "list"}, {"user", "add", "eve"}, {"user", "rm", "admin"}, {"user", "token", "admin"}} {
		assert.Contains(t, ann.fails(1, args...), "only an administrator")
	}

	renewed := s.as(ann.name, ann.ok("user", "token"))
	assert.Contains(t, ann.fails(1, "filter", "list"), "SKYSIEVE_TOKEN")
	renewed.ok("filter", "show", "all")

	s.ok("user", "rm", ann.name)
	renewed.fails(1, "filter", "list")
	assert.JSONEq(t, "[]", s.ok("filter", "list", "--json"))
}

func TestTokensAreStoredHashed(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann := s.addUser("ann")
	ann.connect()

	for _, token := range []string{s.env["TOKEN"], ann.token} {
		var stored string
		// Finding the hash shows that these are the files in which the token would be.
		eventually(t, func() error {
			stored = readTree(t, s.natsDir())
			return want(strings.Contains(stored, fmt.Sprintf("%x", sha256.Sum256([]byte(token)))), "the token's hash to be on disk")
		})
		assert.False(t, strings.Contains(stored, token), "the token is on disk")
		assert.NotContains(t, s.workers[0].stderr.String(), token)
	}
}

// readTree joins the files under a folder, and passes over those that vanish meanwhile.
func readTree(t *testing.T, dir string) string {
	var all strings.Builder
	root := os.DirFS(dir)
	require.NoError(t, fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, _ error) error {
		content, _ := fs.ReadFile(root, path)
		all.Write(content)
		return nil
	}))
	return all.String()
}
