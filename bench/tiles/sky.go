// Package tiles makes up a large catalogue and a night of telescope visits, and compares look-ups in its tiles with SciPy's k-d tree.
package tiles

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/skysieve/skysieve/internal/astro/catalogue"
	"github.com/skysieve/skysieve/internal/astro/healpix"
	"github.com/skysieve/skysieve/internal/astro/sky"
)

const (
	// Radius is that of every look-up, in arcsec.
	Radius = 2
	// fieldRadius is that of Rubin's field of view, in degrees.
	fieldRadius = 1.75
	// maxKnown is how many of a field's sources are kept for alerts to be near.
	maxKnown = 5000
	// fieldShift turns a cell of the finest order into one of order 6, by which fields are indexed.
	fieldShift = 2 * (healpix.MaxOrder - 6)

	degree    = math.Pi / 180
	rowBytes  = 4 + 8 + 8 + 4
	fitsBlock = 2880
)

// Sky is the fields that a telescope visits, with some of the catalogue's sources in each.
type Sky struct {
	random *rand.Rand
	fields []field
}

type field struct {
	centre catalogue.Position
	known  []catalogue.Position
}

// NewSky returns that many fields, anywhere on the sky. It always gives the same ones.
func NewSky(fields int) *Sky {
	s := &Sky{random: rand.New(rand.NewPCG(1, 2))}
	for range fields {
		s.fields = append(s.fields, field{centre: s.anywhere()})
	}
	return s
}

func (s *Sky) anywhere() catalogue.Position {
	return catalogue.Position{RA: 360 * s.random.Float64(), Dec: math.Asin(2*s.random.Float64()-1) / degree}
}

// inPlane returns a position in a band like the Milky Way's, which is tilted to the equator and thins out over some degrees.
func (s *Sky) inPlane() catalogue.Position {
	const tilt = 62.87 * degree
	sinLon, cosLon := math.Sincos(2 * math.Pi * s.random.Float64())
	sinLat, cosLat := math.Sincos(6 * degree * s.random.NormFloat64())
	y, z := cosLat*sinLon*math.Cos(tilt)-sinLat*math.Sin(tilt), cosLat*sinLon*math.Sin(tilt)+sinLat*math.Cos(tilt)
	return catalogue.Position{RA: sky.WrapLongitude(math.Atan2(y, cosLat*cosLon) / degree), Dec: math.Asin(max(-1, min(z, 1))) / degree}
}

// near returns a position that is evenly spread over a circle around another.
func (s *Sky) near(p catalogue.Position, degrees float64) catalogue.Position {
	sinDec, cosDec := math.Sincos(p.Dec * degree)
	sinAngle, cosAngle := math.Sincos(degrees * degree * math.Sqrt(s.random.Float64()))
	east, north := math.Sincos(2 * math.Pi * s.random.Float64())
	x, y, z := cosAngle*cosDec-sinAngle*north*sinDec, sinAngle*east, cosAngle*sinDec+sinAngle*north*cosDec
	return catalogue.Position{RA: sky.WrapLongitude(p.RA + math.Atan2(y, x)/degree), Dec: math.Atan2(z, math.Hypot(x, y)) / degree}
}

// WriteCatalogue writes a FITS table with the columns id, ra, dec and mag. The rows are in no order on the sky.
// Half of them are spread evenly, and half are in a plane. A row's id is its place in the file, from 0.
func (s *Sky) WriteCatalogue(ctx context.Context, path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20) // it keeps the first error for Flush
	_, _ = out.Write(FITSHeader(rows, rowBytes, fitsColumns))
	fieldsIn := s.indexFields()
	for id := 0; id < rows && (id%4096 != 0 || ctx.Err() == nil); id++ {
		var p catalogue.Position
		if id%2 == 0 {
			p = s.anywhere()
		} else {
			p = s.inPlane()
		}
		for _, f := range fieldsIn[healpix.Cell(p.RA, p.Dec)>>fieldShift] {
			if len(f.known) < maxKnown && sky.Separation(p.RA, p.Dec, f.centre.RA, f.centre.Dec) < fieldRadius {
				f.known = append(f.known, p)
			}
		}
		b := binary.BigEndian.AppendUint32(out.AvailableBuffer(), uint32(id))
		b = binary.BigEndian.AppendUint64(b, math.Float64bits(p.RA))
		b = binary.BigEndian.AppendUint64(b, math.Float64bits(p.Dec))
		_, _ = out.Write(binary.BigEndian.AppendUint32(b, math.Float32bits(12+9*s.random.Float32())))
	}
	_, _ = out.Write(make([]byte, FITSPadding(rows*rowBytes)))
	return errors.Join(ctx.Err(), out.Flush(), file.Close())
}

// indexFields returns the fields that may reach into each cell of order 6.
func (s *Sky) indexFields() [][]*field {
	fieldsIn := make([][]*field, healpix.Cells>>fieldShift)
	for i := range s.fields {
		f := &s.fields[i]
		for _, r := range healpix.Cover(nil, f.centre.RA, f.centre.Dec, fieldRadius, 6) {
			for cell := r.Start >> fieldShift; cell < r.End>>fieldShift; cell++ {
				fieldsIn[cell] = append(fieldsIn[cell], f)
			}
		}
	}
	return fieldsIn
}

var fitsColumns = [][2]any{
	{"TFIELDS", 4},
	{"TTYPE1", "'id'"}, {"TFORM1", "'J'"},
	{"TTYPE2", "'ra'"}, {"TFORM2", "'D'"}, {"TUNIT2", "'deg'"},
	{"TTYPE3", "'dec'"}, {"TFORM3", "'D'"}, {"TUNIT3", "'deg'"},
	{"TTYPE4", "'mag'"}, {"TFORM4", "'E'"},
}

// FITSHeader returns what comes before the rows of a FITS table. The cards, from TFIELDS on, describe its columns.
func FITSHeader(rows, rowBytes int, columns [][2]any) (header []byte) {
	table := [][2]any{{"XTENSION", "'BINTABLE'"}, {"BITPIX", 8}, {"NAXIS", 2}, {"NAXIS1", rowBytes}, {"NAXIS2", rows}, {"PCOUNT", 0}, {"GCOUNT", 1}}
	for _, cards := range [][][2]any{{{"SIMPLE", "T"}, {"BITPIX", 8}, {"NAXIS", 0}, {"EXTEND", "T"}}, append(table, columns...)} {
		for _, card := range cards {
			text := fmt.Sprint(card[1])
			if text[0] != '\'' {
				text = fmt.Sprintf("%20s", text)
			}
			header = fmt.Appendf(header, "%-8s= %-70s", card[0], text)
		}
		header = fmt.Appendf(header, "%-*s", 80+FITSPadding(len(header)+80), "END")
	}
	return header
}

// FITSPadding returns how many bytes complete the last block of FITS.
func FITSPadding(bytes int) int { return (fitsBlock - bytes%fitsBlock) % fitsBlock }

// Visits returns the alerts of a visit to each of the first fields. Call it after WriteCatalogue.
// Half of the alerts are within an arcsec of a source, and the others are anywhere in the field.
func (s *Sky) Visits(count, alerts int) [][]catalogue.Position {
	visits := make([][]catalogue.Position, count)
	for v, f := range s.fields[:count] {
		for i := range alerts {
			centre, degrees := f.centre, fieldRadius
			if i%2 == 0 && len(f.known) > 0 {
				centre, degrees = f.known[i/2%len(f.known)], 1.0/sky.ArcsecPerDegree
			}
			visits[v] = append(visits[v], s.near(centre, degrees))
		}
	}
	return visits
}
