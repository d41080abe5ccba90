-- The action cache, builds and the queue.

CREATE TABLE actions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    -- The run whose outputs are cache hits. Null until one ends, and again once they are lost.
    run_id bigint,
    -- Bytes of input, to size shards by.
    cost bigint NOT NULL,
    bundles integer NOT NULL,
    key bytea NOT NULL,
    -- A worker must offer one of these.
    tools text[] NOT NULL,
    -- Null for a built-in format.
    builder text,
    body bytea NOT NULL,
    UNIQUE (project_id, key)
) WITH (fillfactor = 80);

-- A bundle as planned, shared by all the builds that plan it alike.
CREATE TABLE layouts (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    name text COLLATE "C" NOT NULL,
    file text NOT NULL,
    level integer NOT NULL,
    chunk bigint NOT NULL,
    delivery text NOT NULL,
    dependencies text[] NOT NULL,
    assets text[] NOT NULL,
    addresses jsonb NOT NULL,
    UNIQUE (project_id, digest)
);

CREATE TABLE builds (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    platform text NOT NULL,
    snapshot_id bigint REFERENCES snapshots,
    rules_digest bytea,
    partial boolean NOT NULL,
    priority integer NOT NULL,
    notes text[] NOT NULL,
    state text NOT NULL DEFAULT 'running'
        CHECK (state IN ('running', 'succeeded', 'failed', 'cancelled')),
    sources_lost boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz
);
CREATE INDEX ON builds (project_id, id);

-- What one build wants of one bundle. Tasks are shared between builds; these rows are not.
CREATE TABLE build_rows (
    build_id bigint NOT NULL,
    layout_id bigint NOT NULL,
    action_id bigint,
    -- Set once, so that a build keeps its digests whatever the cache holds later.
    run_id bigint,
    -- The bytes of input along the longest chain of rows that starts with this one.
    path_cost bigint NOT NULL DEFAULT 0,
    position integer NOT NULL,
    -- Which of the action's bundles this is.
    slot integer NOT NULL,
    level integer NOT NULL,
    -- How many rows it still waits for, and the positions that wait for it.
    blockers integer NOT NULL,
    cached boolean NOT NULL,
    -- A verification is owed once it is built.
    verify boolean NOT NULL,
    state text NOT NULL
        CHECK (state IN ('waiting', 'ready', 'built', 'failed', 'skipped', 'cancelled')),
    live boolean NOT NULL
        GENERATED ALWAYS AS (state IN ('waiting', 'ready') OR state = 'built' AND verify) STORED,
    dependants integer[] NOT NULL,
    error text,
    PRIMARY KEY (build_id, position)
);
CREATE INDEX ON build_rows (action_id) WHERE live;
CREATE INDEX ON build_rows (build_id) WHERE live;

CREATE TABLE workers (
    name text PRIMARY KEY,
    -- Rises with each registration, so that a process whose name was taken over can do nothing.
    session bigint NOT NULL DEFAULT 1,
    offers text[] NOT NULL,
    jobs integer NOT NULL,
    draining boolean NOT NULL DEFAULT false,
    -- The seats and deadline of each of its builders, by name.
    builders jsonb NOT NULL DEFAULT '{}',
    -- The workspaces that it has built or verified in.
    warm text[] NOT NULL DEFAULT '{}',
    -- How often in a row a builder said to try later, and how long that keeps it from the next.
    rests integer NOT NULL DEFAULT 0,
    resting_until timestamptz NOT NULL DEFAULT '-infinity',
    live_until timestamptz NOT NULL
);

CREATE TABLE tasks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    action_id bigint NOT NULL,
    -- The build that asked first. Others may have joined it since.
    build_id bigint,
    cost bigint NOT NULL,
    path_cost bigint NOT NULL DEFAULT 0,
    priority integer NOT NULL,
    level integer NOT NULL,
    -- Rises with each claim, and fences the holder of the one before.
    attempt integer NOT NULL DEFAULT 0,
    failures integer NOT NULL DEFAULT 0,
    started_at timestamptz,
    leased_until timestamptz,
    -- Heartbeats renew the lease no further than this.
    deadline timestamptz,
    launch_id bigint,
    -- For a verification: the run that it checks, and for a third opinion the one that differed.
    first_run_id bigint,
    disputed_run_id bigint,
    -- After a launch with it failed, the most tasks that its next may have.
    max_company integer,
    kind text NOT NULL CHECK (kind IN ('build', 'verify')),
    state text NOT NULL
        CHECK (state IN ('waiting', 'ready', 'running', 'done', 'failed', 'cancelled')),
    live boolean NOT NULL GENERATED ALWAYS AS (state IN ('waiting', 'ready', 'running')) STORED,
    tools text[] NOT NULL,
    builder text CHECK (by_builder = (builder IS NOT NULL)),
    by_builder boolean NOT NULL GENERATED ALWAYS AS (tools[1] LIKE 'builder %') STORED,
    worker text,
    -- The workers of those two runs, which take it only if no other worker can.
    avoid_worker text,
    avoid_too text
);
-- This is what makes identical actions in concurrent builds run once.
CREATE UNIQUE INDEX ON tasks (action_id, kind) WHERE live;
CREATE INDEX ON tasks (project_id, priority DESC, kind, level, path_cost DESC, id) WHERE state = 'ready';
CREATE INDEX ON tasks (build_id) WHERE by_builder AND live;
CREATE INDEX ON tasks (worker) WHERE state = 'running';

-- Append-only: verdicts are derived from these.
CREATE TABLE runs (
    -- That of its task, which can thus have one accepted result at most.
    id bigint PRIMARY KEY,
    action_id bigint NOT NULL,
    started_at timestamptz NOT NULL,
    finished_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Its worker was found faulty. Builds made since then disregard this run.
    revoked_at timestamptz,
    -- Set for a builder's run.
    launch_id bigint,
    kind text NOT NULL,
    worker text NOT NULL
);
CREATE INDEX ON runs (action_id);

CREATE TABLE outputs (
    run_id bigint NOT NULL,
    project_id bigint NOT NULL,
    size bigint NOT NULL,
    crc bigint,
    slot integer NOT NULL,
    -- Empty unless the bundle is several files.
    file text COLLATE "C" NOT NULL,
    digest bytea NOT NULL,
    md5 bytea NOT NULL,
    -- Null for a verification that matched, and once the copy is lost.
    object text,
    -- An encoded bundlefarm.v1.Entries.
    entries bytea,
    -- Set when the bundles were not planned but found in a folder. `file` is then the path in it.
    found_bundle text COLLATE "C",
    found_dependencies text[],
    found_assets text[],
    PRIMARY KEY (run_id, slot, file)
);
CREATE INDEX ON outputs (project_id, digest);

-- Why a verification's output differs from the first.
CREATE TABLE explanations (
    run_id bigint NOT NULL,
    slot integer NOT NULL,
    -- That of the first output.
    file text COLLATE "C" NOT NULL,
    -- Null if either output could not be read.
    diff jsonb,
    -- What further rebuilds found the output to depend on, such as time-zone or worker.
    variation text,
    -- The same in a sentence.
    finding text,
    PRIMARY KEY (run_id, slot, file)
);
