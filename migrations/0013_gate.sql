-- What the gate needs to know of a build before it may go live.

-- A bundlefarm_release::gate::BuildFacts. Null for an earlier version's build until it is asked for.
ALTER TABLE builds ADD COLUMN facts jsonb;

-- `--max-patch-size`. The latest measurement against a baseline counts.
CREATE TABLE budgets (
    build_id bigint NOT NULL REFERENCES builds ON DELETE CASCADE,
    -- As it was typed.
    baseline text NOT NULL,
    max_bytes bigint NOT NULL,
    -- Null until the patch is measured, which it never is if there is no such baseline.
    bytes bigint,
    PRIMARY KEY (build_id, baseline)
);

-- It stays drained through a restart, until someone resumes it.
ALTER TABLE workers ADD COLUMN revoked boolean NOT NULL DEFAULT false;

-- For an imported file: when it was written, in nanoseconds, and its inode unless it may be a copy.
-- `origin` is the earlier run that had this very file, which a match therefore proves nothing to.
ALTER TABLE outputs ADD COLUMN modified bigint, ADD COLUMN inode bigint, ADD COLUMN origin bigint;
