package files

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/format/decode"
	"github.com/skysieve/skysieve/internal/format/parquettable"
)

const (
	// maxWholeContainerBytes is the size up to which an Avro container is one message. It is Kafka's default limit.
	maxWholeContainerBytes = 1_000_000
	// maxNesting bounds archives within archives.
	maxNesting = 4
)

var gzipMagic = []byte{0x1f, 0x8b}

// Where describes, for a user, the origin of a message that was read from a file. In such an origin, Topic is the file's name
// and Offset is a line number, or a Parquet file's row number.
// Partition numbers the records of one line, or the pieces of a large container.
func Where(o batch.Origin) string {
	switch {
	case o.Offset > 0 && o.Partition > 0:
		return fmt.Sprintf("%s, line %d, record %d", o.Topic, o.Offset, o.Partition+1)
	case o.Offset > 0 && hasExtension(o.Topic, parquetExtensions):
		return fmt.Sprintf("%s, row %d", o.Topic, o.Offset)
	case o.Offset > 0:
		return fmt.Sprintf("%s, line %d", o.Topic, o.Offset)
	}
	return o.Topic
}

// Messages yields what a file holds, in the units in which it would travel on Kafka: an Avro container,
// a framed record, a JSON object or a CSV record. A row of a Parquet file becomes a JSON object.
// An error comes with a message that has only an origin. It may be only a notice for the user: see [IsFailure].
// All bytes that are read from the file are also written to progress.
func (f File) Messages(progress io.Writer) iter.Seq2[batch.Message, error] {
	return f.messages(progress, parquettable.Objects)
}

func (f File) messages(progress io.Writer, parquet parquetFunc) iter.Seq2[batch.Message, error] {
	return func(yield func(batch.Message, error) bool) {
		r := &reader{yield: yield, parquet: parquet}
		name := f.Path
		if f.Path == Stdin {
			name = "standard input"
		}
		file, err := f.open()
		if err != nil {
			r.fail(name, withoutPath(err))
			return
		}
		defer file.Close()
		if onDisk, ok := file.(*os.File); ok && f.Size > 0 {
			r.onDisk = teeReaderAt{file: onDisk, progress: progress}
		}
		r.read(name, io.TeeReader(file, progress), f.Size, 0)
	}
}

func (f File) open() (io.ReadCloser, error) {
	if f.Err != nil {
		return nil, f.Err
	}
	if f.Path == Stdin {
		return io.NopCloser(os.Stdin), nil
	}
	return os.Open(f.Path)
}

// reader cuts one file into messages, and passes them to the consumer's loop.
type reader struct {
	yield   func(batch.Message, error) bool
	stopped bool // set once the consumer has left its loop

	parquet parquetFunc
	onDisk  io.ReaderAt // nil unless the file can be read in any order
}

// emit yields a message or an error, and reports whether the consumer wants more.
func (r *reader) emit(m batch.Message, err error) bool {
	if !r.stopped {
		r.stopped = !r.yield(m, err)
	}
	return !r.stopped
}

// fail yields an error about a whole file. It does nothing if err is nil.
func (r *reader) fail(name string, err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the file ends early")
	}
	if err != nil {
		r.emit(batch.Message{Origin: batch.Origin{Topic: name}}, err)
	}
}

// read finds the format of a stream from its first bytes and its name, and yields its messages.
// size is a hint, and may be zero. nesting counts the archives and the layers of compression around the stream.
func (r *reader) read(name string, stream io.Reader, size int64, nesting int) {
	const tarMagicAt = 257
	in := bufio.NewReaderSize(stream, 1024)
	head, err := in.Peek(512)
	isTar := len(head) > tarMagicAt && bytes.HasPrefix(head[tarMagicAt:], []byte("ustar"))
	format := decode.Sniff(head)
	plainName := strings.TrimSuffix(name, ".gz")
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		r.fail(name, err)
	case nesting > maxNesting:
		r.fail(name, fmt.Errorf("archives are nested more than %d deep", maxNesting))
	case bytes.HasPrefix(head, gzipMagic):
		r.fail(name, r.readGzip(name, in, nesting))
	case isTar:
		r.fail(name, r.readTar(name, in, nesting))
	case hasExtension(plainName, csvExtensions):
		r.fail(name, r.readCSV(name, in))
	case bytes.HasPrefix(head, parquetMagic) || format == catalog.AnyFormat && hasExtension(plainName, parquetExtensions):
		r.fail(name, r.readParquet(name, in, size, nesting))
	case format == catalog.JSON || format != catalog.Avro && hasExtension(plainName, jsonExtensions):
		r.fail(name, r.readJSON(name, in))
	default:
		r.fail(name, r.readBinary(name, in, size, decode.IsContainer(head)))
	}
}

func (r *reader) readGzip(name string, in io.Reader, nesting int) error {
	plain, err := gzip.NewReader(bufio.NewReaderSize(in, 256<<10))
	if err != nil {
		return err
	}
	r.read(name, plain, 0, nesting+1)
	return nil
}

// readTar reads each data file in an archive. It also reads archives that have been joined end to end.
func (r *reader) readTar(name string, in *bufio.Reader, nesting int) error {
	var skipped []string
	found := false
	archive := tar.NewReader(in)
	for !r.stopped {
		member, err := archive.Next()
		if errors.Is(err, io.EOF) {
			err = skipPadding(in)
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				archive = tar.NewReader(in) // another archive follows
				continue
			}
		}
		if err != nil {
			return err
		}
		content := bufio.NewReaderSize(archive, 1024)
		head, _ := content.Peek(16) // any error is returned again by the next read
		switch {
		case member.Typeflag == tar.TypeDir || member.Typeflag == tar.TypeXGlobalHeader || isHidden(path.Base(member.Name)):
			// These are not worth a mention.
		case member.Typeflag == tar.TypeReg && isData(member.Name, head):
			found = true
			r.read(name+":"+member.Name, content, member.Size, nesting+1)
		default:
			skipped = append(skipped, member.Name)
		}
	}
	if len(skipped) == 0 {
		return nil
	}
	if !found {
		return fmt.Errorf("the archive holds no Avro or JSON file, only such as %s", skipped[0])
	}
	return Skipped(skipped)
}

// skipPadding skips the zero bytes at the end of an archive. It returns io.EOF if nothing follows them.
func skipPadding(in *bufio.Reader) error {
	for {
		b, err := in.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			return in.UnreadByte()
		}
	}
}

// readBinary yields a file as one message or, if it is a large Avro container, as several smaller containers.
func (r *reader) readBinary(name string, in io.Reader, size int64, container bool) error {
	limit := int64(decode.MaxBytes)
	if container {
		limit = maxWholeContainerBytes
	}
	tooLarge := fmt.Errorf("it is neither an Avro container nor JSON, and is over the limit of %d MiB for one record", decode.MaxBytes>>20)
	if size > limit && !container {
		return tooLarge
	}
	data := bytes.NewBuffer(make([]byte, 0, min(size, limit)+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(in, limit+1)); err != nil {
		return err
	}
	origin := batch.Origin{Topic: name}
	switch {
	case int64(data.Len()) <= limit:
		r.emit(batch.Message{Origin: origin, Value: data.Bytes()}, nil)
		return nil
	case !container:
		return tooLarge
	}
	return decode.SplitContainer(io.MultiReader(data, in), maxWholeContainerBytes/2, func(piece []byte) bool {
		origin.Partition++
		return r.emit(batch.Message{Origin: origin, Value: piece}, nil)
	})
}
