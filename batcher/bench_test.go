package batcher_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/sample"
)

// oneSchema is a registry in which every id is the same schema.
type oneSchema struct{ *avro.Schema }

func (s oneSchema) ByID(context.Context, uint32) (*avro.Schema, error) { return s.Schema, nil }
func (s oneSchema) ByFingerprint(uint64) (*avro.Schema, error)         { return s.Schema, nil }

// rubinPackets returns real alerts with long histories, framed as they are on Kafka.
func rubinPackets(t testing.TB) (packets [][]byte, schemas oneSchema) {
	file, err := os.Open(sample.Path(t, "data", "lsst", "long-history-fink", "part-2-918301.avro"))
	require.NoError(t, err)
	defer file.Close()
	container, err := ocf.NewReader(file)
	require.NoError(t, err)
	for {
		var record any
		err := container.Decode(&record)
		if errors.Is(err, io.EOF) {
			return packets, oneSchema{container.Schema()}
		}
		require.NoError(t, err)
		packet, err := container.Schema().AppendEncode([]byte{0, 0, 0, 0, 1}, record)
		require.NoError(t, err)
		packets = append(packets, packet)
	}
}

func ztfPackets(t testing.TB) (packets [][]byte) {
	paths, err := filepath.Glob(sample.Path(t, "data", "ztf", "v*", "*.avro"))
	require.NoError(t, err)
	for _, path := range paths {
		packet, err := os.ReadFile(path)
		require.NoError(t, err)
		packets = append(packets, packet)
	}
	return packets
}

// BenchmarkAdd times real alerts, from bytes that are not in the processor's cache.
func BenchmarkAdd(b *testing.B) {
	rubin, schemas := rubinPackets(b)
	for _, c := range []struct {
		stream, columns string
		packets         [][]byte
	}{
		{"lsst", "alerts.band alerts.snr objects.medianR objects.jump1 objects.nPosDiaSources objects.g_psfFlux objects.latestPairColourMag", rubin},
		{"ztf", "alerts.drb alerts.magpsf objects.ncandgp objects.gmag objects.rmag objects.dmdt_g objects.g_minus_r objects.ramean", ztfPackets(b)},
	} {
		var packets [][]byte
		for bytes := 0; bytes < 100<<20; bytes += len(packets[len(packets)-1]) {
			packets = append(packets, slices.Clone(c.packets[len(packets)%len(c.packets)]))
		}
		stream := survey.Stream(c.stream)
		some, all := catalog.Needs{}, catalog.Needs{}
		some.AddNamed(stream, strings.Fields(c.columns)...)
		for i, table := range stream.Tables {
			for j := range table.Columns {
				all.Add(stream, catalog.Ref{Table: i, Column: j})
			}
		}
		run := func(name string, needs catalog.Needs, computed []string) {
			in := batcher.New(stream, needs, schemas, batch.Limits{Alerts: 1000, Bytes: 16 << 20})
			cut := func() error {
				for _, column := range computed {
					for alert := range in.Batch().Alerts {
						in.Batch().View(alert).Column(column)
					}
				}
				in.Reset()
				return nil
			}
			b.Run(c.stream+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					unreadable, err := in.Add(b.Context(), batch.Message{Value: packets[i%len(packets)]}, cut)
					if unreadable != nil || err != nil {
						b.Fatal(unreadable, err)
					}
				}
			})
		}
		run("some", some, nil)
		run("features", some, strings.Fields(c.columns))
		run("all", all, nil)
	}
}
