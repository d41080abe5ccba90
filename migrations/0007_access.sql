-- Who may call the farm, what was done to it, and what watching it needs.

CREATE TABLE tokens (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    -- BLAKE3 of the secret, which is 256 random bits and so needs no slow hash.
    hash bytea NOT NULL UNIQUE,
    roles text[] NOT NULL,
    -- By name, since a project does not exist before its first build. Null for all of them.
    projects text[],
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON tokens (name) WHERE revoked_at IS NULL;

-- Append-only, and never collected.
CREATE TABLE audit_records (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT clock_timestamp(),
    actor text NOT NULL,
    action text NOT NULL,
    project text,
    detail jsonb NOT NULL
);

CREATE FUNCTION rfc3339(moment timestamptz) RETURNS text LANGUAGE sql STABLE
RETURN to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"');

-- For the limit on queued builds, and for metrics.
CREATE INDEX ON builds (project_id) WHERE state = 'running';
CREATE INDEX ON builds (finished_at);
CREATE INDEX ON runs USING brin (finished_at) WITH (autosummarize = on);
CREATE INDEX ON audit_records (action, at);

-- The W3C traceparent of its submission, which workers continue.
ALTER TABLE builds ADD COLUMN trace text;
