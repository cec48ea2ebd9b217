package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/encode"
	"github.com/skysieve/skysieve/internal/infra/connector"
	"github.com/skysieve/skysieve/internal/infra/objectstore"
)

// discardTimeout bounds the removal of staged files when a sink is closed.
const discardTimeout = 5 * time.Second

// sink writes files under hidden names. A commit stores a record of them with the writer's position, and then moves them into place.
type sink struct {
	table *table
	tree  objectstore.Tree
	parts *parts
	// log is nil for a writer that will never resume.
	log      *commitLog
	position connector.Position
	success  *successTracker

	// firstWrite and lastWrite are when rows came since the last commit. They are zero if none has.
	firstWrite, lastWrite time.Time
	lastCommit            time.Time
	row                   []value.Value
}

func (t *table) openSink(ctx context.Context, access connector.Access, config connector.SinkConfig) (connector.Sink, error) {
	// Some columns can be read in a format, and not written in it.
	trial, err := t.format.newWriter(io.Discard)
	if err != nil {
		return nil, connector.Permanent(err)
	}
	_ = trial.Close()

	tree, err := openForWriting(ctx, access)
	if err != nil {
		return nil, err
	}
	s := &sink{table: t, tree: tree, success: newSuccessTracker(t), lastCommit: time.Now()}
	stagingPrefix := ".skysieve-" + stagedPrefix
	if config.Writer != "" {
		var latest commitRecord
		if s.log, latest, err = openLog(ctx, tree, config.Writer); err != nil {
			tree.Close()
			return nil, failure("write to", tree, err)
		}
		s.log.tidy(ctx)
		s.position, stagingPrefix = latest.Position, s.log.stagingPrefix()
		maps.Copy(s.success.waiting, latest.Waiting)
	}
	s.parts = newParts(t, tree, stagingPrefix)
	return s, nil
}

func (s *sink) Position() connector.Position { return s.position }

func (s *sink) Write(ctx context.Context, changes []connector.Change) (rejections []connector.Rejection, err error) {
	if len(changes) == 0 {
		return nil, nil
	}
	var folder string
	var folderErr error
	for i, change := range changes {
		// Rows mostly come in runs of one partition, and naming a folder takes longer than writing a row.
		if i == 0 || !s.table.partitions.haveSameValues(change.Row, changes[i-1].Row) {
			folder, folderErr = s.folderOf(change.Row)
		}
		err := folderErr
		if err == nil {
			err = s.write(ctx, folder, change)
		}
		if bad, ok := errors.AsType[*encode.RowError](err); ok {
			rejections = append(rejections, connector.Rejection{Index: i, Err: bad.Err})
		} else if err != nil {
			return nil, s.failure(ctx, err)
		}
	}
	s.lastWrite = time.Now()
	if s.firstWrite.IsZero() {
		s.firstWrite = s.lastWrite
	}
	return rejections, s.failure(ctx, s.parts.limitMemory())
}

// folderOf returns the folder of a row, or an *encode.RowError.
func (s *sink) folderOf(row connector.Row) (string, error) {
	folder, err := s.table.partitions.folderOf(row)
	if err == nil {
		err = s.success.check(folder)
	}
	if err != nil {
		return "", &encode.RowError{Err: err}
	}
	return folder, nil
}

func (s *sink) write(ctx context.Context, folder string, change connector.Change) error {
	row := s.table.partitions.appendStored(s.row[:0], change.Row)
	if s.table.Format.IsChangelog() {
		row = encode.AppendChange(nil, row, change.Delete)
	}
	s.row = row
	return s.parts.add(ctx, folder, row)
}

func (s *sink) Due(now time.Time) bool {
	rolling := s.table.rolling
	if s.firstWrite.IsZero() {
		return s.success.isDue(now, now.Sub(s.lastCommit) >= min(rolling.rollover, rolling.inactivity))
	}
	isFull := len(s.parts.staged) > 0 || s.parts.backlog.isFull()
	return isFull || now.Sub(s.firstWrite) >= rolling.rollover || now.Sub(s.lastWrite) >= rolling.inactivity
}

func (s *sink) Commit(ctx context.Context, c connector.Checkpoint) error {
	return s.failure(ctx, s.commit(ctx, c))
}

func (s *sink) commit(ctx context.Context, c connector.Checkpoint) error {
	if err := s.parts.finishAll(ctx); err != nil {
		return err
	}
	// From here on the files may belong to a commit, so Close must leave them.
	moves := s.parts.staged
	s.parts.staged = nil
	now := time.Now()
	s.success.add(moves, now)
	if s.log != nil {
		if err := s.log.append(ctx, commitRecord{Position: c.Position, Moves: moves, Waiting: s.success.waiting}); err != nil {
			return err
		}
	}
	for _, m := range moves {
		err := s.tree.Move(ctx, m.From, m.To)
		if errors.Is(err, fs.ErrNotExist) {
			_, err = s.tree.Stat(ctx, m.To) // a successor may have completed this commit
		}
		if err != nil {
			return fmt.Errorf("move %s into place: %w", m.To, err)
		}
	}
	if s.log != nil {
		s.log.tidy(ctx)
	}
	s.firstWrite, s.lastCommit = time.Time{}, now
	return s.success.commit(ctx, s.tree, c, now)
}

// failure describes an error of the sink's, if there is one. A staged file that is missing may have been moved or removed by a successor.
func (s *sink) failure(ctx context.Context, err error) error {
	if s.log != nil && errors.Is(err, fs.ErrNotExist) && errors.Is(s.log.check(ctx), connector.ErrFenced) {
		return connector.ErrFenced
	}
	return failure("write to", s.tree, err)
}

func (s *sink) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), discardTimeout)
	defer cancel()
	s.parts.discard(ctx)
	return s.tree.Close()
}
