package value_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
)

func TestAJSONStringReadsBackAsItsText(t *testing.T) {
	pieces := []string{"a", "ZTF25", " ", `"`, `\`, "\n", "\t", "\x00", "\x1f", "\x7f", "é", "\u2028", "🔭", "\ufffd", "\xff", "\xc3", "\xe2\x80"}
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		text := ""
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		var read string
		require.NoError(t, json.Unmarshal(value.AppendJSONString(nil, text), &read))
		require.Equal(t, string([]rune(text)), read)
	}
}

// A result's id is a hash of its JSON, so the spelling must never change.
func TestAJSONStringKeepsItsSpelling(t *testing.T) {
	assert.Equal(t, `"a\"\\\n\u0009<é`+"\x7f\ufffd"+`z"`, string(value.AppendJSONString(nil, "a\"\\\n\t<é\x7f\xffz")))
}
