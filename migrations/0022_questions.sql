-- What the reports on sizes, assets and times read.

-- `size` is of its bundles, once it is in history.
ALTER TABLE builds ADD size bigint, ADD upload_seconds float8;
CREATE INDEX ON builds (project_id, branch, id);

UPDATE builds b SET size = totals.size FROM (
    SELECT build_id, sum(sum(growth)) OVER (PARTITION BY track_id ORDER BY build_id) AS size, bool_or(is_whole) AS is_whole
    FROM (
        SELECT track_id, build_id, 0 AS growth, selection IS NULL AS is_whole FROM history_builds
        UNION ALL SELECT track_id, build_id, size, false FROM history_versions
        UNION ALL SELECT track_id, until_build, -size, false FROM history_versions WHERE until_build IS NOT NULL) steps
    GROUP BY track_id, build_id) totals
WHERE b.id = totals.build_id AND totals.is_whole;

-- The assets of a bundle. Most of its versions share one list.
CREATE TABLE history_lists (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    assets text[] NOT NULL,
    -- Their file names in lower case, up to the first dot.
    stems text[] COLLATE "C" NOT NULL,
    UNIQUE (project_id, digest)
);
CREATE INDEX ON history_lists USING gin (stems) WITH (gin_pending_list_limit = 256);

-- `chunk` and `list_id` are null for versions that an earlier release recorded. `grown` are the
-- assets whose stored size changed most, each by its `growth`.
ALTER TABLE history_versions ADD chunk bigint, ADD list_id bigint,
    ADD grown text[] NOT NULL DEFAULT '{}', ADD growth bigint[] NOT NULL DEFAULT '{}';
CREATE INDEX ON history_versions (list_id, track_id);

-- By bundle name, as far as the builder reported them.
ALTER TABLE launches ADD bundle_seconds jsonb NOT NULL DEFAULT '{}';

-- What a launch printed while it ran. `launches.log` comes after the last piece.
CREATE TABLE log_pieces (
    launch_id bigint NOT NULL REFERENCES launches ON DELETE CASCADE,
    -- The bytes before it, with those that are left out.
    start bigint NOT NULL,
    sent_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- It stays when the middle of a long log is dropped.
    is_kept boolean NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (launch_id, start)
);
