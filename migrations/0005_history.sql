-- Where builds came from, and how their bundles changed. The history tables refer to no build,
-- action or output, so they outlive them.

ALTER TABLE builds
    ADD COLUMN revision text,
    -- Empty for none.
    ADD COLUMN branch text NOT NULL DEFAULT '',
    ADD COLUMN idempotency_key text,
    -- Of what was submitted under that key.
    ADD COLUMN submission bytea,
    -- Stale once its verdicts may have changed since they were recorded.
    ADD COLUMN history text NOT NULL DEFAULT 'owed' CHECK (history IN ('owed', 'recorded', 'stale'));
CREATE UNIQUE INDEX ON builds (project_id, idempotency_key) WHERE idempotency_key IS NOT NULL;
CREATE INDEX ON builds (project_id, id) WHERE history <> 'recorded' AND state IN ('running', 'succeeded');

-- Builds are compared only with others of their track.
CREATE TABLE history_tracks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    platform text NOT NULL,
    branch text NOT NULL
);
CREATE UNIQUE INDEX ON history_tracks (project_id, lower(platform), branch);

CREATE TABLE history_builds (
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    created_at timestamptz NOT NULL,
    revision text,
    -- The bundles of a partial build; null for a whole one.
    selection text[],
    -- The keys of its actions whose bundles were found in a folder. For an import, the key stands
    -- for the revision.
    found_keys bytea[] NOT NULL,
    PRIMARY KEY (track_id, build_id)
);

-- A bundle, from the build that brought it up to the one that replaced or dropped it. A build in
-- which nothing changed adds no rows.
CREATE TABLE history_versions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    until_build bigint,
    size bigint NOT NULL,
    wasted_bytes bigint NOT NULL,
    -- It replaced other bytes, and did so though its inputs were the same.
    changed boolean NOT NULL,
    unprovoked boolean NOT NULL,
    -- A build may yet be compared with it.
    needs_contents boolean NOT NULL DEFAULT true,
    name text COLLATE "C" NOT NULL,
    verdict text NOT NULL,
    -- Of its file or, if it has several, of their digests.
    digest bytea NOT NULL,
    -- Null for a found bundle.
    action_key bytea,
    -- The assets behind the change and their stored sizes, if they were few.
    edited text[] NOT NULL,
    edited_sizes bigint[] NOT NULL
);
CREATE INDEX ON history_versions (track_id, until_build);
CREATE INDEX ON history_versions (track_id, until_build) WHERE needs_contents;
CREATE INDEX ON history_versions (digest) WHERE needs_contents;

CREATE TABLE history_contents (
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    -- An encoded bundlefarm.v1.Entries, and a JSON array of paths.
    entries bytea NOT NULL,
    assets text NOT NULL,
    PRIMARY KEY (project_id, digest)
);

CREATE TABLE history_moves (
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    asset text COLLATE "C" NOT NULL,
    from_bundles text[] NOT NULL,
    to_bundles text[] NOT NULL
);
CREATE INDEX ON history_moves (track_id, build_id);

-- Each bundle of a track, over the builds from `first_build` on. A change counts if the build
-- before it is among those too.
CREATE FUNCTION track_stability(track bigint, first_build bigint)
RETURNS TABLE (name text, verdict text, size bigint, builds bigint, changes bigint,
    changes_without_input bigint, wasted_bytes bigint, moves bigint)
-- The planner expects few versions, and would sort them to group them.
LANGUAGE sql STABLE SET enable_sort = off SET work_mem = '64MB' SET jit = off AS $$
    WITH whole AS MATERIALIZED (
        SELECT ARRAY(
            SELECT build_id FROM history_builds
            WHERE track_id = track AND build_id >= first_build AND selection IS NULL ORDER BY 1) AS ids),
    counts AS (
        -- `width_bucket` counts the builds up to an id.
        SELECT name, max(id) AS latest, bool_or(verdict = 'unstable') AS unstable,
            sum(coalesce(width_bucket(until_build - 1, (SELECT ids FROM whole)), (SELECT cardinality(ids) FROM whole))
                - width_bucket(build_id - 1, (SELECT ids FROM whole))) AS builds,
            count(*) FILTER (WHERE changed AND build_id > first_build) AS changes,
            count(*) FILTER (WHERE unprovoked AND build_id > first_build) AS unprovoked,
            sum(wasted_bytes) FILTER (WHERE build_id > first_build) AS wasted, 0 AS moves
        FROM history_versions
        WHERE track_id = track AND (until_build IS NULL OR until_build > first_build)
        GROUP BY name
        UNION ALL
        SELECT unnest(selection) COLLATE "C", NULL, false, 1, 0, 0, 0, 0
        FROM history_builds WHERE track_id = track AND build_id >= first_build
        UNION ALL
        SELECT unnest(from_bundles || to_bundles) COLLATE "C", NULL, false, 0, 0, 0, 0, 1
        FROM history_moves WHERE track_id = track AND build_id > first_build),
    sums AS (
        SELECT name, max(latest) AS latest, bool_or(unstable) AS unstable, sum(builds)::bigint AS builds,
            sum(changes)::bigint AS changes, sum(unprovoked)::bigint AS unprovoked,
            coalesce(sum(wasted), 0)::bigint AS wasted, sum(moves)::bigint AS moves
        FROM counts GROUP BY name HAVING sum(builds) > 0)
    SELECT s.name, CASE WHEN s.unstable THEN 'unstable' ELSE v.verdict END, v.size, s.builds,
        s.changes, s.unprovoked, s.wasted, s.moves
    FROM sums s, LATERAL (SELECT verdict, size FROM history_versions WHERE id = s.latest LIMIT 1) v
$$;

CREATE VIEW bundle_stability AS
SELECT p.name AS project, t.platform, t.branch, s.*
FROM history_tracks t
JOIN projects p ON p.id = t.project_id
CROSS JOIN LATERAL track_stability(t.id, 0) s;

CREATE VIEW bundle_changes AS
SELECT p.name AS project, t.platform, t.branch, v.build_id, b.revision, b.created_at, v.name,
    v.size, v.wasted_bytes, v.unprovoked AS without_input, v.edited AS edited_assets
FROM history_versions v
JOIN history_builds b USING (track_id, build_id)
JOIN history_tracks t ON t.id = v.track_id
JOIN projects p ON p.id = t.project_id
WHERE v.changed;

CREATE VIEW asset_moves AS
SELECT p.name AS project, t.platform, t.branch, m.build_id, b.revision, b.created_at, m.asset,
    m.from_bundles, m.to_bundles
FROM history_moves m
JOIN history_builds b USING (track_id, build_id)
JOIN history_tracks t ON t.id = m.track_id
JOIN projects p ON p.id = t.project_id;
