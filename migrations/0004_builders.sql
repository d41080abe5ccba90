-- Builders: what a build gives them, and each time that one was started.

CREATE TABLE build_builders (
    build_id bigint NOT NULL,
    builder text NOT NULL,
    -- Names the workers' folders for this project, builder, version and platform.
    workspace text NOT NULL,
    -- The part with the files that are laid out but not keyed.
    unkeyed bytea NOT NULL,
    -- Every part that the build's actions or `unkeyed` name, however deep. They are documents.
    parts bytea[] NOT NULL,
    -- The project's [builder] table as JSON, if its command was accepted.
    settings bytea,
    -- From those settings. On a cluster, the workers state them.
    seats integer,
    deadline_seconds integer,
    PRIMARY KEY (build_id, builder)
);

-- One start of a builder's command, on a shard of tasks.
CREATE TABLE launches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    build_id bigint NOT NULL,
    builder text NOT NULL,
    workspace text NOT NULL,
    kind text NOT NULL,
    worker text NOT NULL,
    session bigint NOT NULL,
    actions bigint[] NOT NULL,
    size integer NOT NULL GENERATED ALWAYS AS (cardinality(actions)) STORED,
    started_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    ended_at timestamptz,
    -- Null while it runs.
    outcome text CHECK (outcome IN ('done', 'failed', 'try-later', 'abandoned')),
    -- It found a workspace that an earlier launch had finished in.
    warm boolean,
    -- From laying out to storing the outputs, without the rebuilds that explain a difference.
    seconds float8,
    -- Seconds from its first output to its last.
    spread float8,
    log text NOT NULL DEFAULT ''
);
CREATE INDEX ON launches (worker) WHERE outcome IS NULL;
CREATE INDEX ON launches (build_id);
CREATE INDEX ON launches (project_id, id);
CREATE INDEX ON launches (workspace, id) WHERE outcome = 'done';

-- A launch holds its seat until it is reported or its worker is gone.
CREATE VIEW running_launches AS
SELECT l.id, l.project_id, l.build_id, l.builder, l.workspace, l.kind, l.worker, l.started_at,
    l.size AS tasks
FROM launches l JOIN workers w ON w.name = l.worker AND w.session = l.session
WHERE l.outcome IS NULL AND w.live_until > now();
