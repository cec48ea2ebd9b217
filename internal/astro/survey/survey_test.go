package survey_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
)

// This test tells the author of a new survey what its definition lacks.
func TestDefinitionsAreComplete(t *testing.T) {
	for _, d := range survey.All() {
		t.Run(d.Name, func(t *testing.T) {
			require.Equal(t, strings.ToLower(d.Name), d.Name)
			stream := survey.Stream(d.Name)
			require.NotNil(t, stream, "NewStream must give the stream the survey's name")

			queries := []string{"SELECT " + d.ObjectPosition.RA + ", " + d.ObjectPosition.Dec + " FROM objects"}
			require.NotEmpty(t, d.Photometry.Tables)
			for _, table := range d.Photometry.Tables {
				queries = append(queries, "SELECT "+strings.Join(table.Columns, ", ")+" FROM "+table.Name)
				table.Measure(func(column string) value.Value {
					require.Contains(t, table.Columns, column, "the Columns of %s", table.Name)
					return value.Int(1)
				})
			}
			for _, sql := range queries {
				_, err := filterplan.Select(diag.Whole("", sql), bind.Streams{All: []*catalog.Stream{stream}})
				require.NoError(t, err, sql)
			}

			t.Setenv(d.Topics.Variable, "^some-topic$")
			if d.Schemas != nil {
				t.Setenv(d.Schemas.Locations.Variable, "some-folder")
			}
			cfg, err := config.Load()
			require.NoError(t, err)
			require.Equal(t, "^some-topic$", d.Topics.Value(cfg))
			if d.Schemas != nil {
				require.Equal(t, []string{"some-folder"}, d.Schemas.Locations.Value(cfg))
			}
		})
	}
}

func TestOnlySurveysWithTopicsAreEnabled(t *testing.T) {
	require.Empty(t, survey.Enabled(&config.Config{}))
	require.Equal(t, map[string]string{"lsst": config.InputCluster}, survey.Enabled(&config.Config{LSSTTopics: "rubin"}))
	both := &config.Config{ZTFTopics: "palomar", LSSTTopics: "rubin", LSSTCluster: "chile"}
	require.Equal(t, map[string]string{"ztf": config.InputCluster, "lsst": "chile"}, survey.Enabled(both))
}
