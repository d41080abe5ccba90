-- What collection spares, and what it has taken.

-- Its bundles, sources and graph may be gone. Its digests and verdicts are still there.
ALTER TABLE builds ADD COLUMN collected_at timestamptz;
-- As opposed to lost, which is worth a rebuild.
ALTER TABLE outputs ADD COLUMN collected boolean NOT NULL DEFAULT false;

CREATE TABLE pins (
    build_id bigint PRIMARY KEY REFERENCES builds,
    reason text NOT NULL,
    pinned_by text NOT NULL,
    pinned_at timestamptz NOT NULL DEFAULT now()
);

-- A submission under way. It was told what the farm has, and has no build yet to keep that alive.
CREATE TABLE holds (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    -- Of its snapshot, actions, layouts and documents, or of an import's files.
    digests bytea[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
-- Hashes do not compress.
ALTER TABLE holds ALTER digests SET STORAGE EXTERNAL;

CREATE VIEW held_digests AS SELECT project_id, unnest(digests) AS digest FROM holds;
