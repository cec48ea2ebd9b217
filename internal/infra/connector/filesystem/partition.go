package filesystem

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/format/encode"
	"github.com/skysieve/skysieve/internal/infra/connector"
)

const (
	// The names that Flink, and Hive and its followers, give to the partition of NULL.
	flinkDefaultName = "__DEFAULT_PARTITION__"
	hiveDefaultName  = "__HIVE_DEFAULT_PARTITION__"

	// maxNameBytes is what file systems allow in one name. maxFolderBytes leaves room in S3's 1,024 for the table's path and a file's name.
	maxNameBytes   = 255
	maxFolderBytes = 600
)

// partitioning goes between the values of a table's columns and the names of folders, such as night=20240101/band=g.
type partitioning struct {
	table *connector.Table
	// defaultName stands for NULL, and for an empty text.
	defaultName string
	// stored are the columns that are not in PARTITIONED BY, and so are in the files.
	stored []catalog.Column
}

func newPartitioning(t *connector.Table) (partitioning, error) {
	p := partitioning{table: t, defaultName: t.Options.String("partition.default-name", flinkDefaultName)}
	if p.defaultName == "" || escape(p.defaultName) != p.defaultName {
		t.Options.Fail("partition.default-name", "the option 'partition.default-name' must be a plain name, such as 'unknown'")
	}
	for i, column := range t.Columns {
		if !slices.Contains(t.PartitionedBy, i) {
			p.stored = append(p.stored, column)
		}
	}
	if p.stored == nil {
		return p, errors.New("the files would have no columns: leave at least one out of PARTITIONED BY")
	}
	return p, nil
}

// folderOf returns the folder of a row.
func (p *partitioning) folderOf(row connector.Row) (folder string, err error) {
	for _, i := range p.table.PartitionedBy {
		column := &p.table.Columns[i]
		text, err := encode.Text(column, row[i])
		if err != nil {
			return "", err
		}
		name := escapeFirst(escape(column.Name), column.Name[0] == '.') + "=" + p.nameOf(text)
		folder = path.Join(folder, name)
		if len(name) > maxNameBytes || len(folder) > maxFolderBytes {
			return "", fmt.Errorf("column %s: %.40q is too long for the name of a partition's folder", column.Name, text)
		}
	}
	return folder, nil
}

// haveSameValues reports whether two rows agree in the columns of PARTITIONED BY.
func (p *partitioning) haveSameValues(a, b connector.Row) bool {
	return !slices.ContainsFunc(p.table.PartitionedBy, func(i int) bool { return a[i] != b[i] })
}

// appendStored appends those of a row's values that go in its file.
func (p *partitioning) appendStored(dst []value.Value, row connector.Row) []value.Value {
	for i, v := range row {
		if !slices.Contains(p.table.PartitionedBy, i) {
			dst = append(dst, v)
		}
	}
	return dst
}

func (p *partitioning) nameOf(text string) string {
	if text == "" {
		return p.defaultName
	}
	return escapeFirst(escape(text), p.isDefault(text))
}

func (p *partitioning) isDefault(name string) bool {
	return name == p.defaultName || name == hiveDefaultName
}

// escape writes the characters that Hive escapes as %XX. It also escapes those that Windows forbids, and bytes that are not UTF-8.
func escape(text string) string {
	var escaped strings.Builder
	isUTF8 := utf8.ValidString(text)
	for _, b := range []byte(text) {
		if b < ' ' || b == 0x7f || b > 0x7f && !isUTF8 || strings.IndexByte(`"#%'*/:=?\{[]^<>|`, b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// escapeFirst escapes the first byte of a name that would otherwise have a special meaning.
func escapeFirst(name string, isSpecial bool) string {
	if !isSpecial {
		return name
	}
	return fmt.Sprintf("%%%02X%s", name[0], name[1:])
}

// unescape undoes escape. A name with a stray % was not escaped, and is left as it is.
func unescape(name string) string {
	if text, err := url.PathUnescape(name); err == nil {
		return text
	}
	return name
}

// valuesOf returns the values that a file has from its folders, by the indexes of their columns.
// A folder gives a column its value even if PARTITIONED BY leaves it out, since the column would otherwise be NULL without a warning.
func (p *partitioning) valuesOf(file string) (map[int]value.Value, error) {
	values := map[int]value.Value{}
	columns := catalog.Table{Columns: p.table.Columns}
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		key, name, isPartition := strings.Cut(folder, "=")
		i := columns.Column(unescape(key))
		if !isPartition || i < 0 {
			continue
		}
		v := value.String(unescape(name))
		if p.isDefault(name) || name == "NULL" && columns.Columns[i].Type != value.Text {
			v = value.Null
		}
		var err error
		if values[i], err = encode.Fit(&columns.Columns[i], v); err != nil {
			return nil, fmt.Errorf("the folder %.100s: %w", folder, err)
		}
	}
	for _, i := range p.table.PartitionedBy {
		if _, found := values[i]; !found {
			return nil, fmt.Errorf("the file is in no folder named %s=..., as PARTITIONED BY requires", columns.Columns[i].Name)
		}
	}
	return values, nil
}
