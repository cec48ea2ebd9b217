package stateful

import (
	"bytes"
	"encoding/gob"
	"errors"
)

// formatVersion is the byte that comes before the gob encoding of a log record, a checkpoint or an operator's state.
const formatVersion = 1

// partialVersion takes the place of formatVersion in a checkpoint that has state in parts or in shards. An earlier release then waits
// for an upgrade, where it would otherwise carry on without that state. The number is well clear of those of later formats.
const partialVersion = 16

// ErrNewerFormat means that a log record or a checkpoint was written by a newer version of skysieve.
var ErrNewerFormat = errors.New("it is in a format that needs a newer skysieve")

// marshal encodes v for storage. The names of the exported fields in v are stored format: see the package's documentation.
func marshal(v any) []byte {
	data := bytes.NewBuffer([]byte{formatVersion})
	if err := gob.NewEncoder(data).Encode(v); err != nil {
		panic(err) // only a type that gob cannot encode gets here, which is a bug
	}
	return data.Bytes()
}

// unmarshal is the inverse of marshal.
func unmarshal(data []byte, v any) error {
	_, err := unmarshalFirst(data, v)
	return err
}

// unmarshalFirst decodes the value with which data begins, and returns what follows it.
func unmarshalFirst(data []byte, v any) (rest []byte, err error) {
	if len(data) == 0 {
		return nil, errors.New("it is empty")
	}
	// Data that begins with a printable character is taken for somebody's stray text, and not for a later version.
	if data[0] > formatVersion && data[0] < ' ' && data[0] != partialVersion {
		return nil, ErrNewerFormat
	}
	reader := bytes.NewReader(data[1:])
	err = gob.NewDecoder(reader).Decode(v)
	return data[len(data)-reader.Len():], err
}
