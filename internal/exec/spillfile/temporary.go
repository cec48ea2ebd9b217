package spillfile

import "os"

// temporary is an open file that takes no room once it is closed, or once the process has ended, even by a kill.
type temporary struct {
	*os.File
	// hasName is set if the operating system would not remove the file while it was open.
	hasName bool
}

// createTemporary makes an empty file in a folder, or in the temporary folder if dir is empty.
func createTemporary(dir string) (*temporary, error) {
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
	}
	file, err := os.CreateTemp(dir, "skysieve-state-")
	if err != nil {
		return nil, err
	}
	err = os.Remove(file.Name())
	return &temporary{File: file, hasName: err != nil}, nil
}

// discard closes the file, unless it is closed already, and frees its room.
func (t *temporary) discard() {
	_ = t.Close() // nothing in it is needed any more
	if t.hasName {
		_ = os.Remove(t.Name())
	}
}
