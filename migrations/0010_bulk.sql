-- Cheaper forms of what every build writes or reads in bulk. The views keep their columns.

-- In the order that intake takes them, so that no submission under way loses its edges.
LOCK TABLE segments, edges;

-- A row for each asset and kind of edge, which takes a tenth of the room of a row for each edge.
CREATE TABLE edge_lists (
    edge_set_id bigint NOT NULL,
    from_path_id bigint NOT NULL,
    kind edge_kind NOT NULL,
    to_path_ids bigint[] NOT NULL,
    PRIMARY KEY (edge_set_id, from_path_id, kind)
);
INSERT INTO edge_lists
SELECT edge_set_id, from_path_id, kind, array_agg(to_path_id) FROM edges GROUP BY 1, 2, 3;

DROP VIEW build_edges;
DROP TABLE edges;

CREATE VIEW edges AS
SELECT edge_set_id, from_path_id, to_path_id, kind FROM edge_lists, unnest(to_path_ids) AS to_path_id;

CREATE VIEW build_edges AS
SELECT b.id AS build_id, f.path AS from_path, t.path AS to_path, e.kind::text AS kind
FROM builds b
JOIN snapshots s ON s.id = b.snapshot_id
CROSS JOIN LATERAL unnest(s.edge_set_ids) AS edge_set (id)
JOIN edges e ON e.edge_set_id = edge_set.id
JOIN paths f ON f.id = e.from_path_id
JOIN paths t ON t.id = e.to_path_id;

-- Only a query that names a build can use this one. Before ANALYZE, others would read it whole.
DROP INDEX build_rows_build_id_idx;
CREATE INDEX ON build_rows (build_id) WHERE live AND build_id IS NOT NULL;

-- The default method is several times slower. A server that was built without LZ4 keeps it.
DO $$ BEGIN
    ALTER TABLE segments ALTER body SET COMPRESSION lz4;
    ALTER TABLE edge_lists ALTER to_path_ids SET COMPRESSION lz4;
    ALTER TABLE documents ALTER body SET COMPRESSION lz4;
    ALTER TABLE actions ALTER body SET COMPRESSION lz4;
    ALTER TABLE layouts ALTER assets SET COMPRESSION lz4, ALTER dependencies SET COMPRESSION lz4;
    ALTER TABLE outputs ALTER entries SET COMPRESSION lz4;
    ALTER TABLE history_contents ALTER entries SET COMPRESSION lz4, ALTER assets SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$;

-- A hold names only the first bytes of each digest. A chance match spares a row until the next
-- collection.
CREATE OR REPLACE VIEW held_digests AS
SELECT h.project_id, found.digest
FROM holds h, unnest(h.digests) AS first, byteacat(first, decode(repeat('ff', 32), 'hex')) AS last,
LATERAL (
    SELECT key AS digest FROM actions WHERE project_id = h.project_id AND key BETWEEN first AND last
    UNION ALL SELECT digest FROM layouts WHERE project_id = h.project_id AND digest BETWEEN first AND last
    UNION ALL SELECT digest FROM documents WHERE project_id = h.project_id AND digest BETWEEN first AND last
    UNION ALL SELECT digest FROM snapshots WHERE project_id = h.project_id AND digest BETWEEN first AND last
    UNION ALL SELECT digest FROM outputs WHERE project_id = h.project_id AND digest BETWEEN first AND last
    OFFSET 0
) found;

-- A planned bundle is one output whose file is '', and needs none of the grouping of found ones.
CREATE OR REPLACE VIEW judged_bundles AS
SELECT r.build_id, r.run_id, r.slot, r.layout_id, made.action_id, found.found_bundle,
    coalesce(found.found_bundle, l.name) AS name, coalesce(found.file, l.file) AS file,
    l.level, l.chunk, l.delivery, r.state, r.cached,
    CASE witness.differs WHEN true THEN 'unstable' WHEN false THEN 'reproducible' ELSE 'unverified' END AS verdict,
    made.worker AS built_by, witness.worker AS verified_by, r.error,
    coalesce(planned.size, found.size) AS size, coalesce(planned.md5, found.md5) AS md5,
    coalesce(planned.digest, found.digest) AS digest, coalesce(planned.crc, found.crc) AS crc,
    coalesce(planned.size, found.total_size) AS total_size, coalesce(planned.digest, found.digests) AS digests,
    CASE WHEN planned.run_id IS NULL THEN found.files ELSE 1 END AS files,
    CASE WHEN found.found_bundle IS NULL THEN l.dependencies ELSE coalesce(found.found_dependencies, '{}') END AS dependencies,
    CASE WHEN found.found_bundle IS NULL THEN l.assets ELSE coalesce(found.found_assets, '{}') END AS assets,
    CASE WHEN found.found_bundle IS NULL THEN l.addresses ELSE '[]' END AS addresses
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
-- The most telling witness: one that disagrees, else one that is not the builder.
LEFT JOIN LATERAL (
    SELECT worker, differs FROM (
        SELECT run.id, run.worker, run.kind <> 'build' AS checks,
            coalesce(planned.digest, found.digests) IS DISTINCT FROM CASE
                WHEN planned.run_id IS NOT NULL THEN (
                    SELECT digest FROM outputs WHERE run_id = run.id AND slot = r.slot AND file = '')
                ELSE (
                    SELECT string_agg(digest, '' ORDER BY digest) FROM outputs
                    WHERE run_id = run.id AND slot = r.slot AND found_bundle = found.found_bundle)
            END AS differs
        FROM runs run
        WHERE run.action_id = made.action_id AND run.id <> made.id
            AND (run.revoked_at IS NULL OR run.revoked_at >= b.created_at)
        OFFSET 0
    ) others
    WHERE checks OR differs
    ORDER BY NOT differs, worker = made.worker, id DESC LIMIT 1
) witness ON true;
