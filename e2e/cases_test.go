package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	shared "github.com/skysieve/skysieve/internal/data/sample"
)

// wantedInWords has the answers to those of the shared cases whose file "want" is a sentence, and not rows. It is keyed by their numbers.
var wantedInWords = map[string]struct {
	rows string
	says []string
}{
	"01": {rows: `{"objectId":"ZTF26aaaaaaa"}`},
	"06": {says: []string{"warning", "jdnow()", "MJD", "mjdnow()"}},
	"07": {says: []string{"warning", "IN ('t', '1')"}},
	"08": {rows: `{"objectId":"ZTF26aaaaaaa"}`},
	"09": {rows: `{"id":1,"took":0}`, says: []string{"warning", "year", "TIMESTAMPDIFF"}},
	"10": {rows: `{"dome":"north","n":3}`, says: []string{"warning", "1970", "seconds", "TO_TIMESTAMP_LTZ(at, 0)"}},
	"11": {rows: `{"objectId":"ZTF26aaaaaaa"}`},
	"12": {says: []string{"warning", "scroe", "score"}},
	"15": {rows: `{"name":"seen"}`},
	"29": {rows: `{"name":"Alpha","band":"g"}`, says: []string{"line 1", "header"}},
	"30": {says: []string{"error", "columns"}},
}

// TestSharedCases runs inputs that users of other brokers and stream engines have seen go wrong.
func TestSharedCases(t *testing.T) {
	commands, err := filepath.Glob(filepath.Join(shared.Path(t, "cases"), "*", "cmd"))
	require.NoError(t, err)
	require.NotEmpty(t, commands)
	for _, path := range commands {
		folder := filepath.Dir(path)
		t.Run(filepath.Base(folder), func(t *testing.T) {
			command := newCLI(t).command(strings.Fields(readFile(t, path))[1:]...)
			command.Dir = folder
			p := start(t, command)
			status := p.wait()

			want, isInWords := wantedInWords[filepath.Base(folder)[:2]]
			if !isInWords {
				want.rows = readFile(t, filepath.Join(folder, "want"))
			}
			assert.Equal(t, strings.TrimSpace(want.rows), strings.TrimSpace(p.stdout.String()))
			assert.Equal(t, len(want.says) > 0 && want.says[0] == "error", status != 0, p.stderr.String())
			for _, words := range want.says {
				assert.Contains(t, p.stderr.String(), words)
			}
		})
	}
}
