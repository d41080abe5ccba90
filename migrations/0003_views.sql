-- What people and scripts query. The tables beneath may change; these keep their columns.

CREATE VIEW build_assets AS
SELECT b.id AS build_id, p.path, a.type, a.key, a.ships, a.size, encode(a.digest, 'hex') AS blake3
FROM builds b
JOIN snapshots s ON s.id = b.snapshot_id
CROSS JOIN LATERAL unnest(s.segment_ids) AS segment (id)
JOIN segment_assets a ON a.segment_id = segment.id
JOIN paths p ON p.id = a.path_id;

CREATE VIEW build_edges AS
SELECT b.id AS build_id, f.path AS from_path, t.path AS to_path, e.kind::text AS kind
FROM builds b
JOIN snapshots s ON s.id = b.snapshot_id
CROSS JOIN LATERAL unnest(s.edge_set_ids) AS edge_set (id)
JOIN edges e ON e.edge_set_id = edge_set.id
JOIN paths f ON f.id = e.from_path_id
JOIN paths t ON t.id = e.to_path_id;

-- In `outputs`, a found file that is in no bundle, such as a catalog, has '' as its bundle.
CREATE INDEX ON outputs (run_id, slot, found_bundle) WHERE found_bundle IS NOT NULL;

-- Beneath the views that follow: a row for each bundle, where a row of `build_rows` can stand for
-- many found ones. A bundle's first file by path stands for it.
CREATE VIEW judged_bundles AS
SELECT r.build_id, r.run_id, r.slot, r.layout_id, made.action_id, own.found_bundle,
    coalesce(own.found_bundle, l.name) AS name, coalesce(nullif(o.file, ''), l.file) AS file,
    l.level, l.chunk, l.delivery, r.state, r.cached,
    coalesce(judged.verdict, 'unverified') AS verdict,
    made.worker AS built_by, judged.verified_by, r.error,
    o.size, o.md5, o.digest, o.crc, own.total_size, own.digests, own.files,
    CASE WHEN own.found_bundle IS NULL THEN l.dependencies ELSE coalesce(o.found_dependencies, '{}') END AS dependencies,
    CASE WHEN own.found_bundle IS NULL THEN l.assets ELSE coalesce(o.found_assets, '{}') END AS assets,
    CASE WHEN own.found_bundle IS NULL THEN l.addresses ELSE '[]' END AS addresses
FROM build_rows r
JOIN builds b ON b.id = r.build_id
JOIN layouts l ON l.id = r.layout_id
LEFT JOIN runs made ON made.id = r.run_id
LEFT JOIN LATERAL (
    SELECT found_bundle, min(file) AS first_file, count(*) AS files, sum(size)::bigint AS total_size,
        -- Not in the order of the files' names, which may hold hashes.
        string_agg(digest, '' ORDER BY digest) AS digests
    FROM outputs
    WHERE run_id = r.run_id AND slot = r.slot AND found_bundle IS DISTINCT FROM ''
    GROUP BY found_bundle
) own ON true
LEFT JOIN LATERAL (
    SELECT * FROM outputs WHERE run_id = r.run_id AND slot = r.slot AND file = own.first_file LIMIT 1
) o ON true
LEFT JOIN LATERAL (
    SELECT
        CASE WHEN bool_or(differs) THEN 'unstable' WHEN bool_or(checks) THEN 'reproducible' END AS verdict,
        -- The most telling witness: one that disagrees, else one that is not the builder.
        (array_agg(worker ORDER BY NOT differs, worker = made.worker, id DESC)
            FILTER (WHERE checks OR differs))[1] AS verified_by
    FROM (
        SELECT run.id, run.worker, run.kind <> 'build' AS checks,
            own.digests IS DISTINCT FROM CASE
                WHEN own.found_bundle IS NULL THEN (
                    SELECT string_agg(digest, '' ORDER BY digest) FROM outputs
                    WHERE run_id = run.id AND slot = r.slot)
                ELSE (
                    SELECT string_agg(digest, '' ORDER BY digest) FROM outputs
                    WHERE run_id = run.id AND slot = r.slot AND found_bundle = own.found_bundle)
            END AS differs
        FROM runs run
        WHERE run.action_id = made.action_id AND run.id <> made.id
            AND (run.revoked_at IS NULL OR run.revoked_at >= b.created_at)
        OFFSET 0
    ) others
) judged ON true;

-- `file`, `size` and the hashes are those of the bundle's first file; `build_files` has the rest.
-- Found bundles all have the level of the task that made them.
CREATE VIEW build_bundles AS
SELECT build_id, name, file, level, chunk, delivery, state, cached, verdict, built_by, verified_by,
    error, size, encode(md5, 'hex') AS md5, encode(digest, 'hex') AS blake3, crc,
    dependencies, assets, addresses, files, total_size
FROM judged_bundles;

-- `bundle` is null for catalogs and the like.
CREATE VIEW build_files AS
SELECT r.build_id, nullif(coalesce(o.found_bundle, l.name), '') AS bundle,
    coalesce(nullif(o.file, ''), l.file) AS file,
    o.size, encode(o.md5, 'hex') AS md5, encode(o.digest, 'hex') AS blake3
FROM build_rows r
JOIN layouts l ON l.id = r.layout_id
JOIN outputs o ON o.run_id = r.run_id AND o.slot = r.slot;

-- Bundles that the build lacks, though another run on the same inputs made them. A build with any
-- is unstable.
CREATE VIEW build_missing_bundles AS
SELECT DISTINCT r.build_id, theirs.found_bundle AS name
FROM build_rows r
JOIN builds b ON b.id = r.build_id
JOIN runs made ON made.id = r.run_id
JOIN runs run ON run.action_id = made.action_id AND run.id <> made.id
    AND (run.revoked_at IS NULL OR run.revoked_at >= b.created_at)
JOIN outputs theirs ON theirs.run_id = run.id AND theirs.slot = r.slot AND theirs.found_bundle <> ''
WHERE (SELECT true FROM outputs
    WHERE run_id = r.run_id AND slot = r.slot AND found_bundle = theirs.found_bundle LIMIT 1) IS NULL;

CREATE VIEW bundle_assets AS
SELECT build_id, name AS bundle, unnest(assets) AS path FROM judged_bundles;
