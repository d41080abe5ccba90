-- What a build's scan learned of each file, so that a later submission can do without the files.
CREATE TABLE inventories (
    build_id bigint PRIMARY KEY,
    project_id bigint NOT NULL,
    -- The digests of documents.
    pages bytea[] NOT NULL
);
