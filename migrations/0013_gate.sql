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

-- As before, but an import checks only the bundles that it has of another origin.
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
        SELECT run.id, run.worker, CASE WHEN run.kind <> 'import' THEN run.kind <> 'build' ELSE
                coalesce(found.origin, made.id) <> (
                    SELECT coalesce(origin, run.id) FROM outputs
                    WHERE run_id = run.id AND slot = r.slot AND found_bundle = found.found_bundle LIMIT 1)
            END AS checks,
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
