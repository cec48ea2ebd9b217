// Package spillfile has temporary files for state that does not fit in memory. A [File] holds sorted keys and values, and a [Log] holds records.
//
// A File is a bbolt database. It is never synced and never opened again, because state is recovered from checkpoints.
//
// Pebble would write faster, but it uses cgo wherever a C compiler is installed. SQLite is linked already, but its memory limit
// is shared by the whole process, so one user's filter could make a write of another user's state fail.
package spillfile

import (
	"bytes"
	"errors"
	"iter"
	"os"

	"go.etcd.io/bbolt"
)

// MaxKeyBytes is the length of the longest key. A key may not be empty.
const MaxKeyBytes = bbolt.MaxKeySize

// A transaction holds each page that it changes in memory. So a long write is committed after so many keys, or so many bytes.
const (
	keysPerCommit  = 1000
	bytesPerCommit = 4 << 20
)

// fillPercent is how full a page is left when it is split. Later writes fall between its keys, so it needs some room.
const fillPercent = 0.8

// File holds named tables. It is not safe for concurrent use.
type File struct {
	file *temporary
	db   *bbolt.DB
	// reader stays open from one write to the next, and buckets has the tables that it has opened.
	reader  *bbolt.Tx
	buckets map[string]*bbolt.Bucket
	size    int64
	// mappedBytes estimates how much of the file has been read since its pages were last released.
	mappedBytes int
}

// Create makes an empty file in a folder, or in the temporary folder if dir is empty.
func Create(dir string) (*File, error) {
	file, err := createTemporary(dir)
	if err != nil {
		return nil, err
	}
	f := &File{file: file, buckets: map[string]*bbolt.Bucket{}}
	f.db, err = bbolt.Open(file.Name(), 0o600, &bbolt.Options{
		OpenFile:       func(string, int, os.FileMode) (*os.File, error) { return file.File, nil },
		NoSync:         true,
		NoGrowSync:     true,
		NoFreelistSync: true,
		FreelistType:   bbolt.FreelistMapType,
	})
	if err == nil {
		err = f.beginReading()
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Close frees the file's room on disk.
func (f *File) Close() {
	f.endReading()
	if f.db != nil {
		_ = f.db.Close() // nothing in the file is needed any more
	}
	f.file.discard()
}

// Size returns the bytes that the file takes on disk. Deleted keys make room for others, but the file does not shrink.
func (f *File) Size() int64 { return f.size }

// Get returns the value of a key, or nil. The value is valid until the next Write.
func (f *File) Get(table string, key []byte) []byte {
	bucket := f.bucket(table)
	if bucket == nil {
		return nil
	}
	value := bucket.Get(key)
	f.noteMapped(mappedBytesPerLookup + len(value))
	return value
}

// Scan yields the keys from the given one on, in order, with their values. Those are valid until the next Write,
// which the loop must not call.
func (f *File) Scan(table string, from []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		bucket := f.bucket(table)
		if bucket == nil {
			return
		}
		cursor := bucket.Cursor()
		for key, value := cursor.Seek(from); key != nil && yield(key, value); key, value = cursor.Next() {
			f.noteMapped(mappedBytesPerScannedByte * (len(key) + len(value)))
		}
	}
}

// Write sets the values of some keys, and deletes the keys whose value is nil. It is quickest if the keys are in order.
// The changes must not read the file. After an error, the file can only be closed.
func (f *File) Write(table string, changes iter.Seq2[[]byte, []byte]) error {
	f.endReading()
	var batch []change
	batchBytes := 0
	for key, value := range changes {
		batch = append(batch, change{bytes.Clone(key), bytes.Clone(value)})
		batchBytes += len(key) + len(value)
		if len(batch) < keysPerCommit && batchBytes < bytesPerCommit {
			continue
		}
		if err := f.commit(table, batch); err != nil {
			return err
		}
		batch, batchBytes = batch[:0], 0
	}
	return errors.Join(f.commit(table, batch), f.beginReading())
}

type change struct{ key, value []byte }

func (f *File) commit(table string, batch []change) error {
	if len(batch) == 0 {
		return nil
	}
	return f.db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(table))
		if err != nil {
			return err
		}
		bucket.FillPercent = fillPercent
		f.size = tx.Size()
		for _, c := range batch {
			f.noteMapped(mappedBytesPerLookup/4 + len(c.value)) // neighbouring keys share pages
			if c.value == nil {
				err = bucket.Delete(c.key)
			} else {
				err = bucket.Put(c.key, c.value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *File) bucket(table string) *bbolt.Bucket {
	bucket := f.buckets[table]
	if bucket == nil {
		bucket = f.reader.Bucket([]byte(table))
		f.buckets[table] = bucket
	}
	return bucket
}

func (f *File) beginReading() error {
	reader, err := f.db.Begin(false)
	if err != nil {
		return err
	}
	f.reader = reader
	f.size = reader.Size()
	return nil
}

func (f *File) endReading() {
	if f.reader != nil {
		_ = f.reader.Rollback() // it fails only for a transaction that has ended
	}
	f.reader = nil
	clear(f.buckets)
}
