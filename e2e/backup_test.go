package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (s *stack) backup() string {
	s.t.Helper()
	file := filepath.Join(s.t.TempDir(), "backup.jsonl")
	s.ok("backup", file)
	return file
}

// resealed returns a backup with one change, and a checksum to match.
func resealed(file, old, changed string) string {
	body, _, _ := strings.Cut(strings.Replace(file, old, changed, 1), `{"sha256":`)
	return fmt.Sprintf("%s{\"sha256\":\"%x\"}\n", body, sha256.Sum256([]byte(body)))
}

func TestRestoreTakesRunningWorkersBack(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	annotate := func(object, class string) {
		ann.ok("annotator", "post", writeFile(t, "a.jsonl", fmt.Sprintf(`{"objectId":%q,"topic":"rank","classification":%q}`, object, class)))
	}
	ann.ok("watchlist", "add", "mine", writeFile(t, "a.csv", "10,5,x,2\n"))
	annotate("ZTFa", "SN")
	const query = "SELECT objectId, (SELECT count(*) FROM watchlist_hits) AS hits, (SELECT classification FROM annotations) AS class FROM alerts"
	out := ann.addFilter("f", "ztf", query)
	file := s.backup()
	info, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, ann.fails(1, "backup", file), "only an administrator")
	assert.Contains(t, ann.fails(1, "restore", file, "--replace"), "only an administrator")

	bob := s.addUser("bob")
	bob.addFilter("later", "ztf", allZTF)
	annotate("ZTFb", "AGN")
	ann.ok("watchlist", "append", "mine", writeFile(t, "b.csv", "190,-5,y,2\n"))
	ann.ok("watchlist", "add", "second", writeFile(t, "c.csv", "1,1,z,2\n"))
	ann.change("filter", "edit", "f", "--sql", query+" WHERE objectId = 'ZTFb'")
	in.processJSON(twoAlerts(1)...)
	assert.Contains(t, s.fails(1, "restore", file), "--replace")
	_, said := s.exits(0, "restore", file, "--replace")
	assert.Contains(t, said, "Your token still works")
	s.settle()
	in.processJSON(twoAlerts(3)...)

	assert.Equal(t, []string{
		`{"objectId":"ZTFb","hits":1,"class":"AGN"}`, `{"objectId":"ZTFa","hits":1,"class":"SN"}`, `{"objectId":"ZTFb","hits":0,"class":null}`,
	}, values(s.results(out)))
	assert.Len(t, s.results(bob.output("later")), 2)
	assert.Contains(t, bob.fails(1, "filter", "list"), "revoked")
	assert.Equal(t, "3\n", ann.ok("watchlist", "add", "third", writeFile(t, "c.csv", "1,1,z,2\n")), "no number is given twice")
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	s, good := newStack(t, nil), readFile(t, format1)
	before := metric(t, s.env["URL"], "skysieve_registry_revision")
	for cause, file := range map[string]string{
		"cut short":                   good[:len(good)-100],
		"checksum does not match":     strings.Replace(good, "magpsf", "magpsg", 1),
		"not a backup":                "ra,dec\n",
		"the backup is in format 2":   resealed(good, `"skysieve_backup":1`, `"skysieve_backup":2`),
		"user.ann is in format 2":     resealed(good, `"user.ann","value":{"format":1`, `"user.ann","value":{"format":2`),
		"an annotation is in format ": resealed(good, `{"annotation":{"format":1`, `{"annotation":{"format":2`),
		"lacks the content":           resealed(good, `{"blob":"`, `{"blob":"x`),
		"lacks version":               resealed(good, `{"key":"version.`, `{"key":"version.x`),
	} {
		assert.Contains(t, s.fails(1, "restore", writeFile(t, "bad", file)), cause)
	}
	assert.Equal(t, before, metric(t, s.env["URL"], "skysieve_registry_revision"))
}

func TestABackupIsWholeWhileChangesGoOn(t *testing.T) {
	t.Parallel()
	s := newStack(t, env{"REQUEST_RATE": "0"})
	ann := s.addUser("ann")
	ann.addFilter("f", "ztf", allZTF)
	ann.ok("watchlist", "add", "mine", writeFile(t, "a.csv", "10,5,x,2\n"))
	const annotation = `{"objectId":"ZTFa","topic":"rank","classification":"SN"}`
	ann.call(http.MethodPost, "/api/annotate/", annotation)
	var stop atomic.Bool
	var changing sync.WaitGroup
	defer changing.Wait()
	defer stop.Store(true)
	changing.Go(func() {
		for i := 0; !stop.Load(); i++ {
			ann.call(http.MethodPost, "/api/watchlists/1/cones", "10,5,x,2\n")
			ann.call(http.MethodPatch, "/api/filters/-/f", fmt.Sprintf(`{"sql":"SELECT %d AS n FROM alerts"}`, i))
			ann.call(http.MethodPost, "/api/annotate/", annotation)
		}
	})
	files := []string{s.backup(), s.backup(), s.backup(), s.backup(), s.backup()}
	stop.Store(true)
	changing.Wait()
	for _, file := range files {
		_, said := s.exits(0, "restore", file, "--replace")
		assert.Contains(t, said, "2 users, 1 filter, 0 declared streams, 2 datasets")
		assert.Contains(t, readFile(t, file), `"object":"ZTFa"`)
	}
}
