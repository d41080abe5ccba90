-- A builder's verdict rests on cold rebuilds, and holds only for what they were given.

ALTER TABLE build_builders
    -- The part with those of the unkeyed files that a cold verification sees. Null for none.
    ADD COLUMN support bytea,
    -- Stands for the builder and for all that a cold launch gets without its being keyed: the
    -- support files, `lay_out` and, on a local farm, PATH and the programs outside the project.
    ADD COLUMN basis bytea NOT NULL DEFAULT '',
    ADD COLUMN verify_warm boolean NOT NULL DEFAULT false,
    -- With `settings`: the submitter's environment as JSON, and the names of what that leaves out.
    ADD COLUMN host bytea,
    ADD COLUMN secrets text[] NOT NULL DEFAULT '{}',
    ADD COLUMN awaits_secrets boolean NOT NULL DEFAULT false;

-- As submitted, for a build that is planned again.
ALTER TABLE builds ADD COLUMN verify_mode text NOT NULL DEFAULT 'changed';

ALTER TABLE workers ADD COLUMN joined_at timestamptz NOT NULL DEFAULT now();

-- It started from empty kept folders and, if it was a verification, saw only keyed and support files.
ALTER TABLE launches ADD COLUMN cold boolean NOT NULL DEFAULT false;

-- These are set only for a builder's run.
ALTER TABLE runs
    ADD COLUMN basis bytea,
    ADD COLUMN cold boolean NOT NULL DEFAULT false,
    -- The run that a verification was compared with.
    ADD COLUMN checked_run_id bigint,
    -- It differs from that run for a reason that need not hold under another basis.
    ADD COLUMN outdates boolean NOT NULL DEFAULT false,
    -- It came of kept folders that were found stale, and speaks against no other run.
    ADD COLUMN stale boolean NOT NULL DEFAULT false;

-- It says why one output was wrong, and nothing of the output that replaces it.
ALTER TABLE explanations ADD COLUMN stale boolean NOT NULL DEFAULT false;

-- How often a workspace's kept folders were found stale. A worker empties its own when this changes.
CREATE TABLE workspace_generations (
    workspace text PRIMARY KEY,
    generation integer NOT NULL
);

CREATE FUNCTION without_setups(tools text[]) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT regexp_replace(tool, ' on (any setup|setup [0-9a-f-]+)$', '') FROM unnest(tools) AS tool);

-- Earlier releases kept support files and the rest of `lay_out = "project"` in one part. It is taken
-- for support only where the build's rules show that it was nothing else.
UPDATE build_builders bb SET basis = unkeyed || convert_to(builder, 'UTF8'), support = (
    SELECT bb.unkeyed FROM builds b JOIN documents d ON d.project_id = b.project_id AND d.digest = b.rules_digest
    WHERE b.id = bb.build_id AND position('"lay_out":"project"'::bytea IN d.body) = 0);

UPDATE launches l SET cold = true FROM build_builders bb
WHERE (bb.build_id, bb.builder) = (l.build_id, l.builder)
    AND (NOT l.warm OR position('"keep":[]'::bytea IN bb.settings) > 0)
    AND (l.kind = 'build' OR bb.support IS NOT NULL);

UPDATE runs r SET
    basis = coalesce((
        SELECT basis FROM launches l JOIN build_builders USING (build_id, builder) WHERE l.id = r.launch_id), ''),
    cold = (SELECT cold FROM launches WHERE id = r.launch_id) IS TRUE,
    checked_run_id = (SELECT first_run_id FROM tasks WHERE id = r.id AND kind = 'verify')
WHERE launch_id IS NOT NULL;

-- Two warm workspaces differed. A cold rebuild may yet show which was stale.
UPDATE explanations SET stale = true WHERE variation = 'kept-folders';

WITH unproved AS MATERIALIZED (
    SELECT key FROM actions a WHERE builder IS NOT NULL
        AND NOT EXISTS (SELECT FROM runs WHERE action_id = a.id AND kind = 'verify' AND cold))
UPDATE history_versions v SET verdict = 'unverified'
WHERE verdict = 'reproducible' AND (action_key IN (SELECT key FROM unproved) OR action_key IS NULL
    AND (track_id, build_id) IN (
        SELECT track_id, build_id FROM history_builds, unnest(found_keys) AS found (key) JOIN unproved USING (key)));

-- A builder's run that differs counts if it had the build's basis, or was compared with this very
-- output and no change of basis explains it. One that matches counts if it had the basis and was cold.
CREATE OR REPLACE VIEW judged_bundles AS
SELECT r.build_id, r.run_id, r.slot, r.layout_id, made.action_id, found.found_bundle,
    coalesce(found.found_bundle, l.name) AS name, coalesce(found.file, l.file) AS file,
    l.level, l.chunk, l.delivery, r.state, r.cached,
    CASE WHEN witness.differs THEN 'unstable' WHEN NOT witness.warm THEN 'reproducible' ELSE 'unverified' END AS verdict,
    made.worker AS built_by, CASE WHEN witness.differs OR NOT witness.warm THEN witness.worker END AS verified_by, r.error,
    coalesce(planned.size, found.size) AS size, coalesce(planned.md5, found.md5) AS md5,
    coalesce(planned.digest, found.digest) AS digest, coalesce(planned.crc, found.crc) AS crc,
    coalesce(planned.size, found.total_size) AS total_size, coalesce(planned.digest, found.digests) AS digests,
    CASE WHEN planned.run_id IS NULL THEN found.files ELSE 1 END AS files,
    CASE WHEN found.found_bundle IS NULL THEN l.dependencies ELSE coalesce(found.found_dependencies, '{}') END AS dependencies,
    CASE WHEN found.found_bundle IS NULL THEN l.assets ELSE coalesce(found.found_assets, '{}') END AS assets,
    CASE WHEN found.found_bundle IS NULL THEN l.addresses ELSE '[]' END AS addresses,
    (witness.warm AND NOT witness.differs) IS TRUE AS warm_match
FROM build_rows r
JOIN builds b ON b.id = r.build_id
JOIN layouts l ON l.id = r.layout_id
LEFT JOIN runs made ON made.id = r.run_id
LEFT JOIN outputs planned ON planned.run_id = r.run_id AND planned.slot = r.slot AND planned.file = ''
LEFT JOIN LATERAL (
    SELECT o.*, own.files, own.total_size, own.digests
    FROM (
        SELECT min(file) AS first_file, count(*) AS files, sum(size)::bigint AS total_size,
            -- Not in the order of the files' names, which may hold hashes.
            string_agg(digest, '' ORDER BY digest) AS digests
        FROM outputs
        WHERE run_id = r.run_id AND slot = r.slot AND found_bundle IS DISTINCT FROM ''
        GROUP BY found_bundle
    ) own, LATERAL (
        SELECT * FROM outputs WHERE run_id = r.run_id AND slot = r.slot AND file = own.first_file LIMIT 1
    ) o
    WHERE planned.run_id IS NULL
    OFFSET 0
) found ON true
-- The most telling witness: one that disagrees, else a cold one, and of those one that is not the builder.
LEFT JOIN LATERAL (
    SELECT worker, differs, warm FROM (
        SELECT run.id, run.worker, run.kind <> 'build' AS checks,
            run.launch_id IS NOT NULL AND NOT run.cold AS warm,
            run.basis IS NULL
                OR run.basis = ANY(ARRAY(SELECT basis FROM build_builders WHERE build_id = r.build_id)) AS has_basis,
            run.checked_run_id = made.id AND NOT run.outdates AS holds_for_any_basis,
            coalesce(planned.digest, found.digests) IS DISTINCT FROM CASE
                WHEN planned.run_id IS NOT NULL THEN (
                    SELECT digest FROM outputs WHERE run_id = run.id AND slot = r.slot AND file = '')
                ELSE (
                    SELECT string_agg(digest, '' ORDER BY digest) FROM outputs
                    WHERE run_id = run.id AND slot = r.slot AND found_bundle = found.found_bundle)
            END AS differs
        FROM runs run
        WHERE run.action_id = made.action_id AND run.id <> made.id AND NOT run.stale
            AND (run.revoked_at IS NULL OR run.revoked_at >= b.created_at)
        OFFSET 0
    ) others
    WHERE CASE WHEN differs THEN has_basis OR holds_for_any_basis ELSE checks AND has_basis END
    ORDER BY NOT differs, warm, worker = made.worker, id DESC LIMIT 1
) witness ON true;

CREATE OR REPLACE VIEW build_missing_bundles AS
SELECT DISTINCT r.build_id, theirs.found_bundle AS name
FROM build_rows r
JOIN builds b ON b.id = r.build_id
JOIN runs made ON made.id = r.run_id
JOIN runs run ON run.action_id = made.action_id AND run.id <> made.id AND NOT run.stale
    AND (run.revoked_at IS NULL OR run.revoked_at >= b.created_at)
    AND (run.basis IS NULL OR run.checked_run_id = made.id AND NOT run.outdates
        OR run.basis = ANY(ARRAY(SELECT basis FROM build_builders WHERE build_id = r.build_id)))
JOIN outputs theirs ON theirs.run_id = run.id AND theirs.slot = r.slot AND theirs.found_bundle <> ''
WHERE (SELECT true FROM outputs
    WHERE run_id = r.run_id AND slot = r.slot AND found_bundle = theirs.found_bundle LIMIT 1) IS NULL;
