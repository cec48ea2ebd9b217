CREATE STREAM photometry (object VARCHAR, ts TIMESTAMP, mag DOUBLE)
  WITH (kafka_topic='photometry', value_format='JSON', timestamp='ts');

SELECT * FROM photometry MATCH_RECOGNIZE (
  PARTITION BY object
  ORDER BY ts
  MEASURES min(RISE.mag) AS peak, max(FADE.mag) AS dip, AGAIN.ts AS rose_again
  PATTERN (RISE{2,} FADE{2,} AGAIN) WITHIN INTERVAL '60' DAY
  DEFINE
    RISE AS mag < PREV(mag),
    FADE AS mag > PREV(mag),
    AGAIN AS mag < LAST(FADE.mag) - 0.2
);
