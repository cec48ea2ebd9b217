package filesystem

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/encode"
	"github.com/skysieve/skysieve/internal/infra/objectstore"
)

const (
	// maxOpenParts bounds the files that are being written at once. The rows of further partitions wait in a backlog.
	maxOpenParts = 16
	// maxBufferedBytes bounds what the writers of those files hold in memory together.
	maxBufferedBytes = 64 << 20
)

// move is a complete file that waits under a hidden name to be committed. It is part of a stored commit record.
type move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// part is a file that is being written.
type part struct {
	move
	upload  objectstore.Upload
	writer  encode.Writer
	written int64
	rows    int
}

// Write counts the bytes that go to the file.
func (p *part) Write(data []byte) (int, error) {
	p.written += int64(len(data))
	return p.upload.Write(data)
}

// parts writes rows to a file for each partition, and starts another when one is full.
type parts struct {
	table *table
	tree  objectstore.Tree
	// stagingPrefix begins the hidden names. token and count make each name unique.
	stagingPrefix, token string
	count                int

	open    map[string]*part // by folder
	backlog backlog
	// staged are the files that are complete.
	staged []move
}

func newParts(t *table, tree objectstore.Tree, stagingPrefix string) *parts {
	return &parts{table: t, tree: tree, stagingPrefix: stagingPrefix, token: strings.ToLower(rand.Text()[:10]), open: map[string]*part{}}
}

// add writes a row to a partition, or returns an *encode.RowError.
func (ps *parts) add(ctx context.Context, folder string, row []value.Value) error {
	// A partition that is in the backlog stays there, so that its rows keep their order.
	mustWait := ps.open[folder] == nil && (len(ps.open) == maxOpenParts || ps.backlog.has(folder))
	if !mustWait {
		return ps.write(ctx, folder, row)
	}
	if _, err := ps.table.format.record(nil, row); err != nil {
		return &encode.RowError{Err: err}
	}
	return ps.backlog.add(folder, row)
}

func (ps *parts) write(ctx context.Context, folder string, row []value.Value) error {
	p := ps.open[folder]
	if p == nil {
		if err := ps.begin(folder); err != nil {
			return err
		}
		p = ps.open[folder]
	}
	if err := p.writer.Write(row); err != nil {
		return err
	}
	p.rows++
	if p.written+int64(p.writer.Buffered()) >= ps.table.rolling.fileBytes {
		return ps.finish(ctx, folder)
	}
	return nil
}

// partName matches the end of the path of a file that [parts.begin] has named.
var partName = regexp.MustCompile(`\bpart-\d{8}T\d{9}Z-[^/]+-\d{6,}\.[^/]+$`)

// begin opens a file for a partition. Names sort in the order in which the files were begun.
func (ps *parts) begin(folder string) (err error) {
	ps.count++
	id := fmt.Sprintf("%s-%06d", ps.token, ps.count)
	began := strings.Replace(time.Now().UTC().Format("20060102T150405.000Z"), ".", "", 1)
	p := &part{move: move{From: ps.stagingPrefix + id, To: path.Join(folder, "part-"+began+"-"+id+ps.table.format.extension)}}
	if p.upload, err = ps.tree.Create(p.From); err != nil {
		return err
	}
	ps.open[folder] = p
	p.writer, err = ps.table.format.newWriter(p)
	return err
}

// finish completes the open file of a partition, if there is one.
func (ps *parts) finish(ctx context.Context, folder string) error {
	p := ps.open[folder]
	if p == nil {
		return nil
	}
	if p.rows == 0 { // its only rows were refused
		p.upload.Discard()
		delete(ps.open, folder)
		return nil
	}
	if err := p.writer.Close(); err != nil {
		return err
	}
	if err := p.upload.Finish(ctx); err != nil {
		return err
	}
	delete(ps.open, folder)
	ps.staged = append(ps.staged, p.move)
	return nil
}

// limitMemory has the fullest writers pass on what they hold.
func (ps *parts) limitMemory() error {
	for {
		var fullest encode.Writer
		total := 0
		for _, p := range ps.open {
			total += p.writer.Buffered()
			if fullest == nil || p.writer.Buffered() > fullest.Buffered() {
				fullest = p.writer
			}
		}
		if total <= maxBufferedBytes {
			return nil
		}
		if err := fullest.Flush(); err != nil {
			return err
		}
	}
}

// finishAll completes the open files, and then writes the backlog, one partition at a time.
func (ps *parts) finishAll(ctx context.Context) error {
	for _, folder := range slices.Sorted(maps.Keys(ps.open)) {
		if err := ps.finish(ctx, folder); err != nil {
			return err
		}
	}
	for _, folder := range ps.backlog.folders() {
		err := ps.backlog.each(folder, func(row []value.Value) error { return ps.write(ctx, folder, row) })
		if err != nil {
			return err
		}
		if err := ps.finish(ctx, folder); err != nil {
			return err
		}
	}
	ps.backlog.clear()
	return nil
}

// discard removes the files that have not been committed. Any that it cannot remove stay hidden.
func (ps *parts) discard(ctx context.Context) {
	for _, p := range ps.open {
		p.upload.Discard()
	}
	ps.backlog.clear()
	for _, m := range ps.staged {
		if ps.tree.Remove(ctx, m.From) != nil {
			break
		}
	}
	clear(ps.open)
	ps.staged = nil
}
