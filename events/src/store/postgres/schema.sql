-- Version 1. It runs as one transaction, and the lock makes nodes that start together take turns.
SELECT pg_advisory_xact_lock(hashtext('checkrein schema'));

DO $$ BEGIN
  -- With IF NOT EXISTS, a role that was given the schema would still need the right to create one.
  IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'checkrein') THEN
    CREATE SCHEMA checkrein;
  END IF;
END $$;

CREATE TABLE IF NOT EXISTS checkrein.partitions (
  id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL UNIQUE,
  epoch bigint NOT NULL DEFAULT 0,
  head bigint NOT NULL DEFAULT 0,
  bytes bigint NOT NULL DEFAULT 0,
  -- The tenure. A standby times it on its own clock, by watching `beat`; `beat_at` is only shown.
  writer text,
  writer_token text,
  tenure_ms bigint NOT NULL DEFAULT 0,
  beat bigint NOT NULL DEFAULT 0,
  beat_at timestamptz,
  -- Stop-alls that other nodes have asked for.
  stop_asked bigint NOT NULL DEFAULT 0,
  stop_by text NOT NULL DEFAULT '',
  stop_answered bigint NOT NULL DEFAULT 0,
  stop_answer text
) WITH (fillfactor = 10);

-- A pruned partition also has a row at position 0, which says how far it is pruned.
CREATE TABLE IF NOT EXISTS checkrein.events (
  partition integer NOT NULL,
  position bigint NOT NULL,
  record bytea NOT NULL,
  content bytea,
  PRIMARY KEY (partition, position)
);

CREATE TABLE IF NOT EXISTS checkrein.schema_version (version integer PRIMARY KEY);
INSERT INTO checkrein.schema_version SELECT 1 WHERE NOT EXISTS (SELECT FROM checkrein.schema_version);
