package stateful

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/s2"
)

// A checkpoint itself has only the state that is in memory. What is on disk goes into parts, which are stored beside it.
// They are made and read one at a time, so neither a checkpoint nor a restore needs room for the whole state.

// partBytes is the size of the keys and values at which a part is full.
const partBytes = 4 << 20

// ErrPartLost means that a part of a checkpoint is damaged or gone. Asking again will not help.
var ErrPartLost = errors.New("a part of the checkpoint is lost")

// PutPart stores a part of a checkpoint. The name is a digest of the data.
type PutPart func(name string, data []byte) error

// GetPart returns what a PutPart has stored. It may fail with [ErrPartLost].
type GetPart func(name string) ([]byte, error)

// checkpointPart has some entries of one container. Its field names are stored format.
type checkpointPart struct {
	// Node is the index of the node in its job, and Container is the path of the container in the node's operator.
	Node      int
	Container string
	// Types is the gob type information of the Values. Keys are as they are on disk.
	Types        []byte
	Keys, Values [][]byte
}

// saveParts stores the job's state that is only on disk, and returns the names of the parts.
func (j *runningJob) saveParts(put PutPart) ([]string, error) {
	if j.file == nil {
		return nil, nil
	}
	var names []string
	save := func(part *checkpointPart) error {
		if len(part.Keys) == 0 {
			return nil
		}
		data := s2.Encode(nil, marshal(part))
		digest := sha256.Sum256(data)
		name := hex.EncodeToString(digest[:16])
		names = append(names, name)
		part.Keys, part.Values = part.Keys[:0], part.Values[:0]
		return put(name, data)
	}
	for i, n := range j.nodes {
		containers := n.containers()
		for _, path := range slices.Sorted(maps.Keys(containers)) {
			if err := splitIntoParts(containers[path], &checkpointPart{Node: i, Container: path}, save); err != nil {
				return nil, err
			}
		}
	}
	return names, nil
}

// splitIntoParts fills part with the container's entries. It calls save, which empties the part, whenever that is full and at the end.
func splitIntoParts(c container, part *checkpointPart, save func(*checkpointPart) error) error {
	types, entries := c.spilled()
	if entries == nil {
		return nil
	}
	part.Types = types
	size := 0
	for key, value := range entries {
		part.Keys = append(part.Keys, key)
		part.Values = append(part.Values, value)
		size += len(key) + len(value) + entryBytes // so that a part of tiny entries is not much larger in memory
		if size < partBytes {
			continue
		}
		size = 0
		if err := save(part); err != nil {
			return err
		}
	}
	return save(part)
}

// restoreParts adds the named parts to the state of a job that has just been restored. It must be called within runOrStop.
// A part that is lost stops the job. It returns the errors that may pass, or that another machine may not have.
func (j *runningJob) restoreParts(names []string, get GetPart) error {
	for _, name := range names {
		data, err := get(name)
		if errors.Is(err, ErrPartLost) {
			panic(unreadable(err))
		}
		if err != nil {
			return err
		}
		j.restorePart(data)
		if err := j.putAway(); err != nil {
			return err
		}
	}
	return nil
}

// putAway moves a part that has been restored to disk, where it came from. If each job filled its cache instead,
// all of them together could take far more memory than their budget allows.
//
// A lack of room is an error, and does not stop the job. A job that stopped now could never be resumed.
func (j *runningJob) putAway() (err error) {
	opts := j.runtime.opts
	if opts.DiskBytes == 0 {
		if j.stateBytes() <= opts.StateBytes {
			return nil
		}
		return fmt.Errorf("its state is over the limit of %s (SKYSIEVE_STATE_BYTES), and SKYSIEVE_STATE_DISK_BYTES is 0: "+
			"raise either, or remove the query", humanize.IBytes(uint64(opts.StateBytes)))
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stopError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	j.spill()
	return nil
}

func (j *runningJob) restorePart(data []byte) {
	var part checkpointPart
	data, err := s2.Decode(nil, data)
	if err == nil {
		err = unmarshal(data, &part)
	}
	if err != nil {
		panic(unreadable(err))
	}
	c := j.nodes[part.Node].containers()[part.Container]
	if c == nil {
		panic(unreadable(fmt.Errorf("its operator has no field %s", part.Container)))
	}
	c.restore(part.Types, part.Keys, part.Values)
}
