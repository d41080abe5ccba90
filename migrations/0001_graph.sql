-- Projects, their asset graphs and their sources. Nothing is shared between projects.

-- One row. Its id is also an object in the farm's store, which ties the two together.
CREATE TABLE farm (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    id uuid NOT NULL DEFAULT gen_random_uuid()
);
INSERT INTO farm DEFAULT VALUES;

CREATE TABLE projects (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);

-- Looked up by hash, since a path can be too long for an index.
CREATE TABLE paths (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL,
    hash bytea NOT NULL,
    path text COLLATE "C" NOT NULL,
    UNIQUE (project_id, hash)
);

-- A run of the sorted asset list, as it was submitted: files and unresolved references.
CREATE TABLE segments (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    digest bytea NOT NULL,
    body bytea NOT NULL,
    UNIQUE (project_id, digest)
);

-- The bulk tables have no foreign keys, whose checks would cost more than the load itself.
CREATE TABLE segment_assets (
    segment_id bigint NOT NULL,
    path_id bigint NOT NULL,
    size bigint NOT NULL,
    ships boolean NOT NULL,
    type text NOT NULL,
    key text,
    -- Of its first source file; null for a folder.
    digest bytea,
    PRIMARY KEY (segment_id, path_id)
);

-- The resolved edges that leave one segment. They change less often than the segment does, but
-- also when a target elsewhere comes or goes.
CREATE TABLE edge_sets (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    digest bytea NOT NULL,
    UNIQUE (project_id, digest)
);

CREATE TYPE edge_kind AS ENUM ('hard', 'soft', 'rule');

CREATE TABLE edges (
    edge_set_id bigint NOT NULL,
    from_path_id bigint NOT NULL,
    to_path_id bigint NOT NULL,
    kind edge_kind NOT NULL,
    PRIMARY KEY (edge_set_id, from_path_id, to_path_id, kind)
);

CREATE TABLE snapshots (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    digest bytea NOT NULL,
    segment_ids bigint[] NOT NULL,
    edge_set_ids bigint[] NOT NULL,
    UNIQUE (project_id, digest)
);

-- JSON that is named by its hash, such as a build's rules.
CREATE TABLE documents (
    project_id bigint NOT NULL REFERENCES projects,
    digest bytea NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (project_id, digest)
);

CREATE TABLE packs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    object text NOT NULL UNIQUE,
    size bigint NOT NULL,
    -- A submitter was told that the farm has something in here, and may still rely on that.
    pinned_until timestamptz NOT NULL DEFAULT now() + interval '1 day'
);

CREATE TABLE sources (
    pack_id bigint NOT NULL,
    start bigint NOT NULL,
    size bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    PRIMARY KEY (project_id, digest)
);
CREATE INDEX ON sources (pack_id);
