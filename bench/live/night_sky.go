package live

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"

	"github.com/skysieve/skysieve/bench/synthetic"
	"github.com/skysieve/skysieve/bench/tiles"
	"github.com/skysieve/skysieve/bench/workload"
	"github.com/skysieve/skysieve/internal/astro/sky"
)

// skyFiles are the catalogues, the dust map and the watchlists of a night.
type skyFiles struct {
	dir   string
	users int
}

var roles = []string{"star", "galaxy", "agn", "cv"}

func (f skyFiles) catalogue(role string) string { return filepath.Join(f.dir, role+".csv") }
func (f skyFiles) watchlist(list int) string {
	return filepath.Join(f.dir, fmt.Sprint("list", list, ".csv"))
}
func (f skyFiles) dust() string { return filepath.Join(f.dir, "dust.fits") }

// write makes up the files.
func (f skyFiles) write(s synthetic.Sky) error {
	random, known := rand.New(rand.NewPCG(1, 1)), s.KnownObjects()
	files := map[string][]byte{f.dust(): dustMap(random), f.watchlist(workload.PublicList): watchlist(known, len(known)/50, 20_000, random)}
	for role, table := range catalogues(known, s.VisitAlerts, random) {
		files[f.catalogue(role)] = table
	}
	for user := range f.users {
		if list := workload.ListOf(user); list != workload.PublicList {
			files[f.watchlist(list)] = watchlist(known, len(known)/500, 1000, random)
		}
	}
	for path, content := range files {
		if err := os.WriteFile(path, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// catalogues returns a table for each role. It has the counterparts of the known objects, and other sources all over the fields.
func catalogues(known []synthetic.Object, visitAlerts int, random *rand.Rand) map[string][]byte {
	tables := map[string][]byte{}
	add := func(role string, ra, dec float64) {
		if tables[role] == nil {
			tables[role] = []byte("name,ra,dec,mag,z,major_axis_arcsec\n")
		}
		extragalactic := ","
		switch role {
		case "galaxy":
			extragalactic = fmt.Sprintf("%.4f,%.1f", 0.01+0.15*random.ExpFloat64(), min(2/math.Pow(1-random.Float64(), 0.4), 120))
		case "agn":
			extragalactic = fmt.Sprintf("%.3f,", 0.1+3*random.Float64())
		}
		name := role + strconv.Itoa(len(tables[role]))
		tables[role] = fmt.Appendf(tables[role], "%s,%.7f,%.7f,%.2f,%s\n", name, ra, dec, 22-2*random.ExpFloat64(), extragalactic)
	}
	for _, o := range known {
		switch o.Kind {
		case synthetic.Supernova:
			add("galaxy", o.RA, o.Dec+(1.6+3*random.Float64())/sky.ArcsecPerDegree)
		case synthetic.Nuclear:
			add("galaxy", o.RA, o.Dec)
		case synthetic.Star:
			add("star", o.RA, o.Dec)
		case synthetic.AGN:
			add("agn", o.RA, o.Dec)
		case synthetic.CV:
			add("cv", o.RA, o.Dec)
		case synthetic.Orphan:
		}
	}
	for i := range 60 * min(visitAlerts, 10_000) { // more would be too large to upload
		ra, dec := synthetic.InField(i%synthetic.Fields, random)
		add([]string{"star", "star", "galaxy"}[i%3], ra, dec)
	}
	return tables
}

// watchlist returns a table of cones. The first are at known objects, and the others are anywhere in the southern sky.
func watchlist(known []synthetic.Object, hits, cones int, random *rand.Rand) []byte {
	table := []byte("name,ra,dec\n")
	for i := range cones {
		ra, dec := 359*random.Float64(), -80*random.Float64()
		if i < hits {
			o := known[random.IntN(len(known))]
			ra, dec = o.RA, o.Dec
		}
		table = fmt.Appendf(table, "target%d,%.7f,%.7f\n", i, ra, dec)
	}
	return table
}

// dustMap returns a HEALPix map of the usual full size.
func dustMap(random *rand.Rand) []byte {
	const nside, cells = 512, 12 * 512 * 512
	file := tiles.FITSHeader(cells, 4, [][2]any{
		{"TFIELDS", 1}, {"TTYPE1", "'EBV'"}, {"TFORM1", "'E'"}, {"PIXTYPE", "'HEALPIX'"}, {"ORDERING", "'NESTED'"}, {"NSIDE", nside},
	})
	for range cells {
		file = binary.BigEndian.AppendUint32(file, math.Float32bits(float32(0.01+0.07*random.ExpFloat64())))
	}
	return append(file, make([]byte, tiles.FITSPadding(len(file)))...)
}

// load gives the files to the server. tokens has that of each user.
func (f skyFiles) load(ctx context.Context, s *stack, tokens []string) error {
	commands := [][]string{{"dust", "load", f.dust()}, append(f.addList(workload.PublicList), "--public")}
	for _, role := range roles {
		commands = append(commands, []string{"catalogue", "add", role, f.catalogue(role), "--public", "--role", role})
	}
	for _, args := range commands {
		if _, err := s.command(ctx, s.token, args...); err != nil {
			return err
		}
	}
	for user, token := range tokens {
		if list := workload.ListOf(user); list != workload.PublicList {
			if _, err := s.command(ctx, token, f.addList(list)...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f skyFiles) addList(list int) []string {
	return []string{"watchlist", "add", fmt.Sprint("list", list), f.watchlist(list), "--id", strconv.Itoa(list)}
}

// flags returns those that give the files to `skysieve run`.
func (f skyFiles) flags() []string {
	flags := []string{"--dust", f.dust()}
	for _, role := range roles {
		flags = append(flags, "--catalogue", role+"="+f.catalogue(role), "--role", role+"="+role)
	}
	lists := map[int]bool{}
	for user := range f.users {
		lists[workload.ListOf(user)] = true
	}
	for list := range lists {
		flags = append(flags, "--watchlist", fmt.Sprint(list, "=", f.watchlist(list)))
	}
	return flags
}
