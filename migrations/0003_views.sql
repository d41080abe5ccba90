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

CREATE VIEW build_bundles AS
SELECT r.build_id, l.name, l.file, l.level, l.chunk, l.delivery, r.state, r.cached,
    coalesce(judged.verdict, 'unverified') AS verdict,
    made.worker AS built_by, judged.verified_by, r.error,
    o.size, encode(o.md5, 'hex') AS md5, encode(o.digest, 'hex') AS blake3, o.crc,
    l.dependencies, l.assets, l.addresses
FROM build_rows r
JOIN layouts l ON l.id = r.layout_id
LEFT JOIN runs made ON made.id = r.run_id
LEFT JOIN outputs o ON o.run_id = r.run_id AND o.slot = r.slot
LEFT JOIN LATERAL (
    SELECT
        CASE
            WHEN bool_or(again.digest IS DISTINCT FROM o.digest) THEN 'unstable'
            WHEN bool_or(run.kind = 'verify') THEN 'reproducible'
        END AS verdict,
        -- The most telling witness: one that disagrees, else one that is not the builder.
        (array_agg(run.worker ORDER BY again.digest IS NOT DISTINCT FROM o.digest,
            run.worker = made.worker, run.id DESC)
            FILTER (WHERE run.kind = 'verify' OR again.digest IS DISTINCT FROM o.digest))[1] AS verified_by
    FROM runs run
    LEFT JOIN outputs again ON again.run_id = run.id AND again.slot = o.slot AND again.file = o.file
    WHERE run.action_id = made.action_id AND run.id <> made.id
) judged ON true;

CREATE VIEW bundle_assets AS
SELECT r.build_id, l.name AS bundle, unnest(l.assets) AS path
FROM build_rows r
JOIN layouts l ON l.id = r.layout_id;
