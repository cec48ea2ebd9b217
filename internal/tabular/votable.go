package tabular

import (
	"encoding/xml"
	"io"
	"regexp"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"
)

type voTable struct {
	XMLName xml.Name  `xml:"http://www.ivoa.net/xml/VOTable/v1.3 VOTABLE"`
	Version string    `xml:"version,attr"`
	Fields  []voField `xml:"RESOURCE>TABLE>FIELD"`
	Data    struct {
		Rows []voRow `xml:"TR"`
	} `xml:"RESOURCE>TABLE>DATA>TABLEDATA"`
}

type voField struct {
	ID       string `xml:"ID,attr"`
	Name     string `xml:"name,attr"`
	Datatype string `xml:"datatype,attr"`
	Size     string `xml:"arraysize,attr,omitempty"`
}

type voRow struct {
	Cells []string `xml:"TD"`
}

const voText = "unicodeChar"

// widen returns the narrowest type that holds a column's values so far, and one more. Whole numbers stay exact.
func widen(datatype string, cell gjson.Result) string {
	own := voText
	switch whole, err := strconv.ParseInt(cell.Raw, 10, 64); {
	case cell.Type == gjson.Null:
		return datatype
	case cell.IsBool():
		own = "boolean"
	case err == nil && datatype == "double" && int64(float64(whole)) == whole, err != nil && cell.Type == gjson.Number && datatype == "long":
		return "double"
	case err == nil:
		own = "long"
	case cell.Type == gjson.Number:
		own = "double"
	}
	if datatype != "" && datatype != own {
		return voText
	}
	return own
}

// writeVOTable writes version 1.4, in which an empty cell of any type is NULL.
func (t *Table) writeVOTable(to io.Writer) error {
	columns, rows := t.cells()
	out := voTable{Version: "1.4", Fields: make([]voField, len(columns))}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i], out.Fields[i].Datatype = text(cell), widen(out.Fields[i].Datatype, cell)
		}
		out.Data.Rows = append(out.Data.Rows, voRow{cells})
	}
	for i, name := range columns {
		f := &out.Fields[i]
		if f.ID, f.Name = voID(name, i, out.Fields[:i]), name; f.Datatype == "" || f.Datatype == voText {
			f.Datatype, f.Size = voText, "*"
		}
	}
	if _, err := io.WriteString(to, xml.Header); err != nil {
		return err
	}
	return xml.NewEncoder(to).Encode(out)
}

// voID is the name if XML allows that as an id, since astropy names columns by their ids.
func voID(name string, place int, before []voField) string {
	if !xmlID.MatchString(name) || slices.ContainsFunc(before, func(f voField) bool { return f.ID == name }) {
		return "_" + strconv.Itoa(place+1) + "_" + notInID.ReplaceAllString(name, "_")
	}
	return name
}

var xmlID, notInID = regexp.MustCompile(`^[A-Za-z][\w.-]*$`), regexp.MustCompile(`\W+`)
