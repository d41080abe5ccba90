-- For the dashboard: one bundle's history, and which builds had unstable bundles.

CREATE INDEX ON history_versions USING hash (name);
CREATE INDEX ON history_versions (track_id) WHERE verdict = 'unstable';
