CREATE TABLE sightings (
  id INT, object STRING, field INT, band STRING, mag DOUBLE, counts INT, pos ROW<ra DOUBLE, `dec` DOUBLE>, ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '10' SECOND
) WITH ('connector' = 'kafka', 'topic' = 'sightings', 'format' = 'json');
CREATE TABLE triggers (id INT, field INT, kind STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '10' SECOND)
  WITH ('connector' = 'kafka', 'topic' = 'triggers', 'format' = 'json');
CREATE STREAM readings (
  k VARCHAR, v INT, id BIGINT, name VARCHAR, mag DOUBLE, f FLOAT, ok BOOLEAN, ts TIMESTAMP,
  pos STRUCT<ra INT, tag VARCHAR>, xs ARRAY<INT>, m MAP<VARCHAR, INT>, doc JSON, raw BYTES
) WITH (kafka_topic='t', value_format='JSON', timestamp='ts');
CREATE CHANGELOG wanted (field INT, reason VARCHAR, PRIMARY KEY (field)) WITH ('topic' = 'wanted', 'value.format' = 'json');
