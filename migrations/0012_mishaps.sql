-- What the farm needs to get over a wrong store, a restored database, lost objects and sick workers.

-- Changes when a dump is restored, and stays when a replica takes over.
CREATE FUNCTION database_identity() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat_ws('/', system_identifier, d.oid, 'farm'::regclass::oid)
    FROM pg_control_system(), pg_database d WHERE datname = current_database()
$$;

ALTER TABLE farm
    -- A store has its mark, so a store without it is the wrong one.
    ADD COLUMN has_store boolean NOT NULL DEFAULT false,
    -- Of the database that may collect. In a restored copy, it is still the original's.
    ADD COLUMN identity text,
    -- Until the ledger has its first page: the time in which this database saw nothing happen.
    ADD COLUMN asleep tstzrange;
UPDATE farm SET identity = database_identity(), asleep = (
    SELECT tstzrange(least(awake, now()), now()) FROM greatest(
        (SELECT max(live_until) FROM workers),
        (SELECT max(greatest(created_at, finished_at)) FROM builds),
        (SELECT max(created_at) FROM holds),
        (SELECT max(at) FROM audit_records)) AS awake
    WHERE awake IS NOT NULL);

-- The ledger's objects in the store. Each has its row before it is written, so one without a row
-- comes from a later state of the database.
CREATE TABLE ledger_pages (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    object text NOT NULL UNIQUE,
    -- A `recovered` one is from such a later state, and `settled` once an admin has accepted that.
    origin text NOT NULL CHECK (origin IN ('own', 'recovered', 'settled')),
    -- Set if it describes one build.
    build_id bigint,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- A restored database may give out an id again, so the ledger knows a build by this.
CREATE INDEX ON builds (created_at);

-- Takes a JSON array of rows. Columns that they lack get their defaults, and rows that are there stay.
CREATE FUNCTION insert_rows(target regclass, given jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    names text := (
        SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
        WHERE attrelid = target AND attgenerated = '' AND (given -> 0) ? attname::text);
BEGIN
    IF names IS NOT NULL THEN
        EXECUTE format(
            'INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE
             SELECT %2$s FROM jsonb_populate_recordset(NULL::%1$s, $1) ON CONFLICT DO NOTHING',
            target, names) USING given;
    END IF;
END $$;

ALTER TABLE outputs
    -- The object that it named until that was found missing or damaged. Empty if that is not known.
    ADD COLUMN lost_object text,
    -- When that was, if its run was the cache's until then.
    ADD COLUMN cached_until timestamptz;
UPDATE outputs SET lost_object = ''
WHERE object IS NULL AND NOT collected AND run_id IN (SELECT id FROM runs WHERE kind <> 'verify');
CREATE INDEX ON outputs (project_id) WHERE lost_object IS NOT NULL AND NOT collected;

-- The outputs that are lost, and of which the store has no other copy.
CREATE VIEW lost_outputs AS
SELECT project_id, run_id, digest, size, lost_object FROM outputs o
WHERE lost_object IS NOT NULL AND NOT collected AND (
    SELECT true FROM outputs
    WHERE project_id = o.project_id AND digest = o.digest AND object IS NOT NULL LIMIT 1) IS NULL;

-- What lay in a pack that was found missing or damaged, in case it turns up again.
CREATE TABLE lost_sources (
    pack_id bigint NOT NULL REFERENCES packs ON DELETE CASCADE,
    start bigint NOT NULL,
    size bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (pack_id, digest)
);

-- Those of them that nobody has sent again.
CREATE VIEW missing_sources AS
SELECT * FROM lost_sources l
WHERE (SELECT true FROM sources WHERE project_id = l.project_id AND digest = l.digest) IS NULL;

-- A sick worker offers nothing until it is well.
ALTER TABLE workers ADD COLUMN sickness text, ADD COLUMN withheld_offers text[];

ALTER TABLE tasks
    -- A worker's name for each time that the task failed there.
    ADD COLUMN failed_on text[] NOT NULL DEFAULT '{}',
    ADD COLUMN retry_at timestamptz NOT NULL DEFAULT '-infinity';
CREATE INDEX ON tasks (build_id) WHERE state = 'ready' AND failed_on <> '{}';

-- A task that has failed goes to the worker for which this is lowest. The maker of a bundle
-- verifies it only once every other worker has failed at that twice.
CREATE FUNCTION unfitness(worker text, failed_on text[], avoid_worker text, avoid_too text)
RETURNS integer LANGUAGE sql IMMUTABLE
RETURN 3 * cardinality(array_positions(failed_on, worker))
    + CASE worker WHEN avoid_worker THEN 5 WHEN avoid_too THEN 4 ELSE 0 END;

-- The workers that leave a build's failed tasks of one builder to others, or wait for their retry.
CREATE FUNCTION sitting_out(build bigint, of_builder text) RETURNS SETOF text LANGUAGE sql STABLE AS $$
    WITH failed AS MATERIALIZED (
        SELECT tools, failed_on, retry_at, avoid_worker, avoid_too FROM tasks
        WHERE state = 'ready' AND failed_on <> '{}' AND build_id = build AND builder = of_builder),
    hands AS MATERIALIZED (
        SELECT w.name, sum(cardinality(array_positions(failed_on, w.name))) AS failures,
            bool_or(retry_at > now()) AS is_early,
            bool_or(w.resting_until > now() OR w.name IN (avoid_worker, avoid_too)) IS NOT TRUE AS is_able
        FROM failed JOIN workers w ON w.live_until > now() AND NOT w.draining AND w.offers && tools
        GROUP BY w.name)
    SELECT name FROM hands WHERE is_early OR failures > (SELECT min(failures) FROM hands WHERE is_able)
$$;
