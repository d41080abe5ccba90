-- What was published where. A site's signed pointers are the truth; these rows follow them.

-- Written before a build is published, so that collection can spare it meanwhile. A site knows
-- nothing of farms, so a release finds its build through the hash of its content.
CREATE TABLE offered_builds (
    build_id bigint PRIMARY KEY REFERENCES builds ON DELETE CASCADE,
    project_id bigint NOT NULL REFERENCES projects,
    content bytea NOT NULL,
    offered_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON offered_builds (project_id, content);

CREATE TABLE releases (
    project_id bigint NOT NULL REFERENCES projects,
    -- Null if another farm built it, or once it is collected.
    build_id bigint REFERENCES builds ON DELETE SET NULL,
    sequence bigint NOT NULL,
    -- For a rollback, the sequence that it brings back.
    restores bigint,
    -- By the publisher's clock.
    published_at timestamptz NOT NULL,
    site text NOT NULL,
    channel text NOT NULL,
    platform text NOT NULL,
    -- Empty for none.
    line text NOT NULL,
    version text NOT NULL,
    min_app_version text,
    content bytea NOT NULL,
    PRIMARY KEY (project_id, site, channel, platform, line, sequence)
);
CREATE INDEX ON releases (build_id);

-- `age` is 0 for the release that is live, 1 for the one before it, and so on.
CREATE VIEW channel_releases AS
SELECT p.name AS project, r.site, r.channel, r.platform, r.line, r.sequence, r.version,
    r.min_app_version, r.build_id, r.restores, r.published_at, encode(r.content, 'hex') AS content,
    row_number() OVER (
        PARTITION BY p.name, r.site, r.channel, r.platform, r.line ORDER BY r.sequence DESC
    ) - 1 AS age
FROM releases r
JOIN projects p ON p.id = r.project_id;

-- Patches that workers make for publishers. Once a row is gone, its object is garbage.
CREATE TABLE patch_tasks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects,
    -- The target's size.
    cost bigint NOT NULL,
    wanted_until timestamptz NOT NULL,
    leased_until timestamptz NOT NULL DEFAULT '-infinity',
    deadline timestamptz,
    size bigint,
    -- Rises with each claim, and fences the holder of the one before.
    attempt integer NOT NULL DEFAULT 0,
    done boolean NOT NULL DEFAULT false,
    tool text NOT NULL,
    target bytea NOT NULL,
    -- Empty for plain zstd.
    base bytea NOT NULL,
    worker text,
    -- Null until it is done, and if the patch does not pay.
    digest bytea,
    object text,
    UNIQUE (project_id, tool, target, base)
);
CREATE INDEX ON patch_tasks (cost DESC) WHERE NOT done;
CREATE INDEX ON patch_tasks (project_id, wanted_until);
CREATE INDEX ON patch_tasks (project_id, digest);
