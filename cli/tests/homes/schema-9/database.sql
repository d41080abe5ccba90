SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.edge_kind AS ENUM (
    'hard',
    'soft',
    'rule'
);
CREATE FUNCTION public.rfc3339(moment timestamp with time zone) RETURNS text
    LANGUAGE sql STABLE
    RETURN to_char((moment AT TIME ZONE 'UTC'::text), 'YYYY-MM-DD"T"HH24:MI:SS"Z"'::text);
CREATE FUNCTION public.track_stability(track bigint, first_build bigint) RETURNS TABLE(name text, verdict text, size bigint, builds bigint, changes bigint, changes_without_input bigint, wasted_bytes bigint, moves bigint)
    LANGUAGE sql STABLE
    SET enable_sort TO 'off'
    SET work_mem TO '64MB'
    SET jit TO 'off'
    AS $$
    WITH whole AS MATERIALIZED (
        SELECT ARRAY(
            SELECT build_id FROM history_builds
            WHERE track_id = track AND build_id >= first_build AND selection IS NULL ORDER BY 1) AS ids),
    counts AS (
        -- `width_bucket` counts the builds up to an id.
        SELECT name, max(id) AS latest, bool_or(verdict = 'unstable') AS unstable,
            sum(coalesce(width_bucket(until_build - 1, (SELECT ids FROM whole)), (SELECT cardinality(ids) FROM whole))
                - width_bucket(build_id - 1, (SELECT ids FROM whole))) AS builds,
            count(*) FILTER (WHERE changed AND build_id > first_build) AS changes,
            count(*) FILTER (WHERE unprovoked AND build_id > first_build) AS unprovoked,
            sum(wasted_bytes) FILTER (WHERE build_id > first_build) AS wasted, 0 AS moves
        FROM history_versions
        WHERE track_id = track AND (until_build IS NULL OR until_build > first_build)
        GROUP BY name
        UNION ALL
        SELECT unnest(selection) COLLATE "C", NULL, false, 1, 0, 0, 0, 0
        FROM history_builds WHERE track_id = track AND build_id >= first_build
        UNION ALL
        SELECT unnest(from_bundles || to_bundles) COLLATE "C", NULL, false, 0, 0, 0, 0, 1
        FROM history_moves WHERE track_id = track AND build_id > first_build),
    sums AS (
        SELECT name, max(latest) AS latest, bool_or(unstable) AS unstable, sum(builds)::bigint AS builds,
            sum(changes)::bigint AS changes, sum(unprovoked)::bigint AS unprovoked,
            coalesce(sum(wasted), 0)::bigint AS wasted, sum(moves)::bigint AS moves
        FROM counts GROUP BY name HAVING sum(builds) > 0)
    SELECT s.name, CASE WHEN s.unstable THEN 'unstable' ELSE v.verdict END, v.size, s.builds,
        s.changes, s.unprovoked, s.wasted, s.moves
    FROM sums s, LATERAL (SELECT verdict, size FROM history_versions WHERE id = s.latest LIMIT 1) v
$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public._sqlx_migrations (
    version bigint NOT NULL,
    description text NOT NULL,
    installed_on timestamp with time zone DEFAULT now() NOT NULL,
    success boolean NOT NULL,
    checksum bytea NOT NULL,
    execution_time bigint NOT NULL
);
CREATE TABLE public.actions (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    run_id bigint,
    cost bigint NOT NULL,
    bundles integer NOT NULL,
    key bytea NOT NULL,
    tools text[] NOT NULL,
    builder text,
    body bytea NOT NULL
)
WITH (fillfactor='80');
ALTER TABLE public.actions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.actions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.history_builds (
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    revision text,
    selection text[],
    found_keys bytea[] NOT NULL
);
CREATE TABLE public.history_moves (
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    asset text NOT NULL COLLATE pg_catalog."C",
    from_bundles text[] NOT NULL,
    to_bundles text[] NOT NULL
);
CREATE TABLE public.history_tracks (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    platform text NOT NULL,
    branch text NOT NULL
);
CREATE TABLE public.projects (
    id bigint NOT NULL,
    name text NOT NULL
);
CREATE VIEW public.asset_moves AS
 SELECT p.name AS project,
    t.platform,
    t.branch,
    m.build_id,
    b.revision,
    b.created_at,
    m.asset,
    m.from_bundles,
    m.to_bundles
   FROM (((public.history_moves m
     JOIN public.history_builds b USING (track_id, build_id))
     JOIN public.history_tracks t ON ((t.id = m.track_id)))
     JOIN public.projects p ON ((p.id = t.project_id)));
CREATE TABLE public.audit_records (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    project text,
    detail jsonb NOT NULL
);
ALTER TABLE public.audit_records ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.audit_records_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.builds (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    platform text NOT NULL,
    snapshot_id bigint,
    rules_digest bytea,
    partial boolean NOT NULL,
    priority integer NOT NULL,
    notes text[] NOT NULL,
    state text DEFAULT 'running'::text NOT NULL,
    sources_lost boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finished_at timestamp with time zone,
    revision text,
    branch text DEFAULT ''::text NOT NULL,
    idempotency_key text,
    submission bytea,
    history text DEFAULT 'owed'::text NOT NULL,
    trace text,
    collected_at timestamp with time zone,
    CONSTRAINT builds_history_check CHECK ((history = ANY (ARRAY['owed'::text, 'recorded'::text, 'stale'::text]))),
    CONSTRAINT builds_state_check CHECK ((state = ANY (ARRAY['running'::text, 'succeeded'::text, 'failed'::text, 'cancelled'::text])))
);
CREATE TABLE public.paths (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    hash bytea NOT NULL,
    path text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.segment_assets (
    segment_id bigint NOT NULL,
    path_id bigint NOT NULL,
    size bigint NOT NULL,
    ships boolean NOT NULL,
    type text NOT NULL,
    key text,
    digest bytea
);
CREATE TABLE public.snapshots (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    segment_ids bigint[] NOT NULL,
    edge_set_ids bigint[] NOT NULL
);
CREATE VIEW public.build_assets AS
 SELECT b.id AS build_id,
    p.path,
    a.type,
    a.key,
    a.ships,
    a.size,
    encode(a.digest, 'hex'::text) AS blake3
   FROM ((((public.builds b
     JOIN public.snapshots s ON ((s.id = b.snapshot_id)))
     CROSS JOIN LATERAL unnest(s.segment_ids) segment(id))
     JOIN public.segment_assets a ON ((a.segment_id = segment.id)))
     JOIN public.paths p ON ((p.id = a.path_id)));
CREATE TABLE public.build_builders (
    build_id bigint NOT NULL,
    builder text NOT NULL,
    workspace text NOT NULL,
    unkeyed bytea NOT NULL,
    parts bytea[] NOT NULL,
    settings bytea,
    seats integer,
    deadline_seconds integer
);
CREATE TABLE public.build_rows (
    build_id bigint NOT NULL,
    layout_id bigint NOT NULL,
    action_id bigint,
    run_id bigint,
    path_cost bigint DEFAULT 0 NOT NULL,
    "position" integer NOT NULL,
    slot integer NOT NULL,
    level integer NOT NULL,
    blockers integer NOT NULL,
    cached boolean NOT NULL,
    verify boolean NOT NULL,
    state text NOT NULL,
    live boolean GENERATED ALWAYS AS (((state = ANY (ARRAY['waiting'::text, 'ready'::text])) OR ((state = 'built'::text) AND verify))) STORED NOT NULL,
    dependants integer[] NOT NULL,
    error text,
    CONSTRAINT build_rows_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'ready'::text, 'built'::text, 'failed'::text, 'skipped'::text, 'cancelled'::text])))
);
CREATE TABLE public.layouts (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    file text NOT NULL,
    level integer NOT NULL,
    chunk bigint NOT NULL,
    delivery text NOT NULL,
    dependencies text[] NOT NULL,
    assets text[] NOT NULL,
    addresses jsonb NOT NULL
);
CREATE TABLE public.outputs (
    run_id bigint NOT NULL,
    project_id bigint NOT NULL,
    size bigint NOT NULL,
    crc bigint,
    slot integer NOT NULL,
    file text NOT NULL COLLATE pg_catalog."C",
    digest bytea NOT NULL,
    md5 bytea NOT NULL,
    object text,
    entries bytea,
    found_bundle text COLLATE pg_catalog."C",
    found_dependencies text[],
    found_assets text[],
    collected boolean DEFAULT false NOT NULL
);
CREATE TABLE public.runs (
    id bigint NOT NULL,
    action_id bigint NOT NULL,
    started_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    revoked_at timestamp with time zone,
    launch_id bigint,
    kind text NOT NULL,
    worker text NOT NULL
);
CREATE VIEW public.judged_bundles AS
 SELECT r.build_id,
    r.run_id,
    r.slot,
    r.layout_id,
    made.action_id,
    own.found_bundle,
    COALESCE(own.found_bundle, l.name) AS name,
    COALESCE(NULLIF(o.file, ''::text), l.file) AS file,
    l.level,
    l.chunk,
    l.delivery,
    r.state,
    r.cached,
    COALESCE(judged.verdict, 'unverified'::text) AS verdict,
    made.worker AS built_by,
    judged.verified_by,
    r.error,
    o.size,
    o.md5,
    o.digest,
    o.crc,
    own.total_size,
    own.digests,
    own.files,
        CASE
            WHEN (own.found_bundle IS NULL) THEN l.dependencies
            ELSE COALESCE(o.found_dependencies, '{}'::text[])
        END AS dependencies,
        CASE
            WHEN (own.found_bundle IS NULL) THEN l.assets
            ELSE COALESCE(o.found_assets, '{}'::text[])
        END AS assets,
        CASE
            WHEN (own.found_bundle IS NULL) THEN l.addresses
            ELSE '[]'::jsonb
        END AS addresses
   FROM ((((((public.build_rows r
     JOIN public.builds b ON ((b.id = r.build_id)))
     JOIN public.layouts l ON ((l.id = r.layout_id)))
     LEFT JOIN public.runs made ON ((made.id = r.run_id)))
     LEFT JOIN LATERAL ( SELECT outputs.found_bundle,
            min(outputs.file) AS first_file,
            count(*) AS files,
            (sum(outputs.size))::bigint AS total_size,
            string_agg(outputs.digest, '\x'::bytea ORDER BY outputs.digest) AS digests
           FROM public.outputs
          WHERE ((outputs.run_id = r.run_id) AND (outputs.slot = r.slot) AND (outputs.found_bundle IS DISTINCT FROM ''::text))
          GROUP BY outputs.found_bundle) own ON (true))
     LEFT JOIN LATERAL ( SELECT outputs.run_id,
            outputs.project_id,
            outputs.size,
            outputs.crc,
            outputs.slot,
            outputs.file,
            outputs.digest,
            outputs.md5,
            outputs.object,
            outputs.entries,
            outputs.found_bundle,
            outputs.found_dependencies,
            outputs.found_assets
           FROM public.outputs
          WHERE ((outputs.run_id = r.run_id) AND (outputs.slot = r.slot) AND (outputs.file = own.first_file))
         LIMIT 1) o ON (true))
     LEFT JOIN LATERAL ( SELECT
                CASE
                    WHEN bool_or(others.differs) THEN 'unstable'::text
                    WHEN bool_or(others.checks) THEN 'reproducible'::text
                    ELSE NULL::text
                END AS verdict,
            (array_agg(others.worker ORDER BY (NOT others.differs), (others.worker = made.worker), others.id DESC) FILTER (WHERE (others.checks OR others.differs)))[1] AS verified_by
           FROM ( SELECT run.id,
                    run.worker,
                    (run.kind <> 'build'::text) AS checks,
                    (own.digests IS DISTINCT FROM
                        CASE
                            WHEN (own.found_bundle IS NULL) THEN ( SELECT string_agg(outputs.digest, '\x'::bytea ORDER BY outputs.digest) AS string_agg
                               FROM public.outputs
                              WHERE ((outputs.run_id = run.id) AND (outputs.slot = r.slot)))
                            ELSE ( SELECT string_agg(outputs.digest, '\x'::bytea ORDER BY outputs.digest) AS string_agg
                               FROM public.outputs
                              WHERE ((outputs.run_id = run.id) AND (outputs.slot = r.slot) AND (outputs.found_bundle = own.found_bundle)))
                        END) AS differs
                   FROM public.runs run
                  WHERE ((run.action_id = made.action_id) AND (run.id <> made.id) AND ((run.revoked_at IS NULL) OR (run.revoked_at >= b.created_at)))
                 OFFSET 0) others) judged ON (true));
CREATE VIEW public.build_bundles AS
 SELECT judged_bundles.build_id,
    judged_bundles.name,
    judged_bundles.file,
    judged_bundles.level,
    judged_bundles.chunk,
    judged_bundles.delivery,
    judged_bundles.state,
    judged_bundles.cached,
    judged_bundles.verdict,
    judged_bundles.built_by,
    judged_bundles.verified_by,
    judged_bundles.error,
    judged_bundles.size,
    encode(judged_bundles.md5, 'hex'::text) AS md5,
    encode(judged_bundles.digest, 'hex'::text) AS blake3,
    judged_bundles.crc,
    judged_bundles.dependencies,
    judged_bundles.assets,
    judged_bundles.addresses,
    judged_bundles.files,
    judged_bundles.total_size
   FROM public.judged_bundles;
CREATE TABLE public.edges (
    edge_set_id bigint NOT NULL,
    from_path_id bigint NOT NULL,
    to_path_id bigint NOT NULL,
    kind public.edge_kind NOT NULL
);
CREATE VIEW public.build_edges AS
 SELECT b.id AS build_id,
    f.path AS from_path,
    t.path AS to_path,
    (e.kind)::text AS kind
   FROM (((((public.builds b
     JOIN public.snapshots s ON ((s.id = b.snapshot_id)))
     CROSS JOIN LATERAL unnest(s.edge_set_ids) edge_set(id))
     JOIN public.edges e ON ((e.edge_set_id = edge_set.id)))
     JOIN public.paths f ON ((f.id = e.from_path_id)))
     JOIN public.paths t ON ((t.id = e.to_path_id)));
CREATE VIEW public.build_files AS
 SELECT r.build_id,
    NULLIF(COALESCE(o.found_bundle, l.name), ''::text) AS bundle,
    COALESCE(NULLIF(o.file, ''::text), l.file) AS file,
    o.size,
    encode(o.md5, 'hex'::text) AS md5,
    encode(o.digest, 'hex'::text) AS blake3
   FROM ((public.build_rows r
     JOIN public.layouts l ON ((l.id = r.layout_id)))
     JOIN public.outputs o ON (((o.run_id = r.run_id) AND (o.slot = r.slot))));
CREATE VIEW public.build_missing_bundles AS
 SELECT DISTINCT r.build_id,
    theirs.found_bundle AS name
   FROM ((((public.build_rows r
     JOIN public.builds b ON ((b.id = r.build_id)))
     JOIN public.runs made ON ((made.id = r.run_id)))
     JOIN public.runs run ON (((run.action_id = made.action_id) AND (run.id <> made.id) AND ((run.revoked_at IS NULL) OR (run.revoked_at >= b.created_at)))))
     JOIN public.outputs theirs ON (((theirs.run_id = run.id) AND (theirs.slot = r.slot) AND (theirs.found_bundle <> ''::text))))
  WHERE (( SELECT true
           FROM public.outputs
          WHERE ((outputs.run_id = r.run_id) AND (outputs.slot = r.slot) AND (outputs.found_bundle = theirs.found_bundle))
         LIMIT 1) IS NULL);
ALTER TABLE public.builds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.builds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW public.bundle_assets AS
 SELECT judged_bundles.build_id,
    judged_bundles.name AS bundle,
    unnest(judged_bundles.assets) AS path
   FROM public.judged_bundles;
CREATE TABLE public.history_versions (
    id bigint NOT NULL,
    track_id bigint NOT NULL,
    build_id bigint NOT NULL,
    until_build bigint,
    size bigint NOT NULL,
    wasted_bytes bigint NOT NULL,
    changed boolean NOT NULL,
    unprovoked boolean NOT NULL,
    needs_contents boolean DEFAULT true NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    verdict text NOT NULL,
    digest bytea NOT NULL,
    action_key bytea,
    edited text[] NOT NULL,
    edited_sizes bigint[] NOT NULL
);
CREATE VIEW public.bundle_changes AS
 SELECT p.name AS project,
    t.platform,
    t.branch,
    v.build_id,
    b.revision,
    b.created_at,
    v.name,
    v.size,
    v.wasted_bytes,
    v.unprovoked AS without_input,
    v.edited AS edited_assets
   FROM (((public.history_versions v
     JOIN public.history_builds b USING (track_id, build_id))
     JOIN public.history_tracks t ON ((t.id = v.track_id)))
     JOIN public.projects p ON ((p.id = t.project_id)))
  WHERE v.changed;
CREATE VIEW public.bundle_stability AS
 SELECT p.name AS project,
    t.platform,
    t.branch,
    s.name,
    s.verdict,
    s.size,
    s.builds,
    s.changes,
    s.changes_without_input,
    s.wasted_bytes,
    s.moves
   FROM ((public.history_tracks t
     JOIN public.projects p ON ((p.id = t.project_id)))
     CROSS JOIN LATERAL public.track_stability(t.id, (0)::bigint) s(name, verdict, size, builds, changes, changes_without_input, wasted_bytes, moves));
CREATE TABLE public.releases (
    project_id bigint NOT NULL,
    build_id bigint,
    sequence bigint NOT NULL,
    restores bigint,
    published_at timestamp with time zone NOT NULL,
    site text NOT NULL,
    channel text NOT NULL,
    platform text NOT NULL,
    line text NOT NULL,
    version text NOT NULL,
    min_app_version text,
    content bytea NOT NULL
);
CREATE VIEW public.channel_releases AS
 SELECT p.name AS project,
    r.site,
    r.channel,
    r.platform,
    r.line,
    r.sequence,
    r.version,
    r.min_app_version,
    r.build_id,
    r.restores,
    r.published_at,
    encode(r.content, 'hex'::text) AS content,
    (row_number() OVER (PARTITION BY p.name, r.site, r.channel, r.platform, r.line ORDER BY r.sequence DESC) - 1) AS age
   FROM (public.releases r
     JOIN public.projects p ON ((p.id = r.project_id)));
CREATE TABLE public.documents (
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    body bytea NOT NULL
);
CREATE TABLE public.edge_sets (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL
);
ALTER TABLE public.edge_sets ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.edge_sets_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.explanations (
    run_id bigint NOT NULL,
    slot integer NOT NULL,
    file text NOT NULL COLLATE pg_catalog."C",
    diff jsonb,
    variation text,
    finding text
);
CREATE TABLE public.farm (
    singleton boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT farm_singleton_check CHECK (singleton)
);
CREATE TABLE public.holds (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    digests bytea[] NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE ONLY public.holds ALTER COLUMN digests SET STORAGE EXTERNAL;
CREATE VIEW public.held_digests AS
 SELECT holds.project_id,
    unnest(holds.digests) AS digest
   FROM public.holds;
CREATE TABLE public.history_contents (
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    entries bytea NOT NULL,
    assets text NOT NULL
);
ALTER TABLE public.history_tracks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.history_tracks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.history_versions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.history_versions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.holds ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.holds_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.launches (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    build_id bigint NOT NULL,
    builder text NOT NULL,
    workspace text NOT NULL,
    kind text NOT NULL,
    worker text NOT NULL,
    session bigint NOT NULL,
    actions bigint[] NOT NULL,
    size integer GENERATED ALWAYS AS (cardinality(actions)) STORED NOT NULL,
    started_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    ended_at timestamp with time zone,
    outcome text,
    warm boolean,
    seconds double precision,
    spread double precision,
    log text DEFAULT ''::text NOT NULL,
    CONSTRAINT launches_outcome_check CHECK ((outcome = ANY (ARRAY['done'::text, 'failed'::text, 'try-later'::text, 'abandoned'::text])))
);
ALTER TABLE public.launches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.launches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.layouts ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.layouts_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.offered_builds (
    build_id bigint NOT NULL,
    project_id bigint NOT NULL,
    content bytea NOT NULL,
    offered_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.packs (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    object text NOT NULL,
    size bigint NOT NULL,
    pinned_until timestamp with time zone DEFAULT (now() + '1 day'::interval) NOT NULL
);
ALTER TABLE public.packs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.packs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.patch_tasks (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    cost bigint NOT NULL,
    wanted_until timestamp with time zone NOT NULL,
    leased_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    deadline timestamp with time zone,
    size bigint,
    attempt integer DEFAULT 0 NOT NULL,
    done boolean DEFAULT false NOT NULL,
    tool text NOT NULL,
    target bytea NOT NULL,
    base bytea NOT NULL,
    worker text,
    digest bytea,
    object text
);
ALTER TABLE public.patch_tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.patch_tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.paths ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.paths_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.pins (
    build_id bigint NOT NULL,
    reason text NOT NULL,
    pinned_by text NOT NULL,
    pinned_at timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE public.projects ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.projects_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.workers (
    name text NOT NULL,
    session bigint DEFAULT 1 NOT NULL,
    offers text[] NOT NULL,
    jobs integer NOT NULL,
    draining boolean DEFAULT false NOT NULL,
    builders jsonb DEFAULT '{}'::jsonb NOT NULL,
    warm text[] DEFAULT '{}'::text[] NOT NULL,
    rests integer DEFAULT 0 NOT NULL,
    resting_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    live_until timestamp with time zone NOT NULL
);
CREATE VIEW public.running_launches AS
 SELECT l.id,
    l.project_id,
    l.build_id,
    l.builder,
    l.workspace,
    l.kind,
    l.worker,
    l.started_at,
    l.size AS tasks
   FROM (public.launches l
     JOIN public.workers w ON (((w.name = l.worker) AND (w.session = l.session))))
  WHERE ((l.outcome IS NULL) AND (w.live_until > now()));
CREATE TABLE public.segments (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL,
    body bytea NOT NULL
);
ALTER TABLE public.segments ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.segments_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.snapshots ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.snapshots_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.sources (
    pack_id bigint NOT NULL,
    start bigint NOT NULL,
    size bigint NOT NULL,
    project_id bigint NOT NULL,
    digest bytea NOT NULL
);
CREATE TABLE public.tasks (
    id bigint NOT NULL,
    project_id bigint NOT NULL,
    action_id bigint NOT NULL,
    build_id bigint,
    cost bigint NOT NULL,
    path_cost bigint DEFAULT 0 NOT NULL,
    priority integer NOT NULL,
    level integer NOT NULL,
    attempt integer DEFAULT 0 NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    started_at timestamp with time zone,
    leased_until timestamp with time zone,
    deadline timestamp with time zone,
    launch_id bigint,
    first_run_id bigint,
    disputed_run_id bigint,
    max_company integer,
    kind text NOT NULL,
    state text NOT NULL,
    live boolean GENERATED ALWAYS AS ((state = ANY (ARRAY['waiting'::text, 'ready'::text, 'running'::text]))) STORED NOT NULL,
    tools text[] NOT NULL,
    builder text,
    by_builder boolean GENERATED ALWAYS AS ((tools[1] ~~ 'builder %'::text)) STORED NOT NULL,
    worker text,
    avoid_worker text,
    avoid_too text,
    CONSTRAINT tasks_check CHECK ((by_builder = (builder IS NOT NULL))),
    CONSTRAINT tasks_kind_check CHECK ((kind = ANY (ARRAY['build'::text, 'verify'::text]))),
    CONSTRAINT tasks_state_check CHECK ((state = ANY (ARRAY['waiting'::text, 'ready'::text, 'running'::text, 'done'::text, 'failed'::text, 'cancelled'::text])))
);
ALTER TABLE public.tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.tokens (
    id bigint NOT NULL,
    name text NOT NULL,
    hash bytea NOT NULL,
    roles text[] NOT NULL,
    projects text[],
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    revoked_at timestamp with time zone
);
ALTER TABLE public.tokens ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tokens_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public._sqlx_migrations VALUES
	(1, 'graph', '2026-12-25 18:25:54.01572+00', true, '\x3eed926615fa4d386da71305c09415630b59d350f4c52d72c139d756a8b12a1540c0a8bfe5040581f22274b5bff5b887', 19591365),
	(2, 'builds', '2026-12-25 18:25:54.038502+00', true, '\x1a4db5eb0b42e643d1f58ebf0c81efd96a589087a2aba8274d27070c8078acf23afc8166c3a4bbe6b5bfee43e7c0eb2e', 15967977),
	(3, 'views', '2026-12-25 18:25:54.056748+00', true, '\xfb612dec6a328604a2faa02d3d7beb2bf8efb6d4cb50848078e1af4c36845fdc0db7d91f4ca044ce11a6f611db077df9', 9646549),
	(4, 'builders', '2026-12-25 18:25:54.068272+00', true, '\xff01907fd46cec18e3eac5e5f2877c1abd6b16688674c03263e2b54eb573f0817f1aaefd9694aed3e2c976dd8a980906', 6255134),
	(5, 'history', '2026-12-25 18:25:54.078368+00', true, '\x4ffc72bd87eeefa90cca4ab6b47404e4a0eb2da865795b7cb009180baa65f8701c0750ad11bdc4dabf40af4a473e43fb', 11770961),
	(6, 'releases', '2026-12-25 18:25:54.094377+00', true, '\x27bdb376cc079bab06576dc454c95eda25d82e941e698c361193739f3a4a3a2eb0d7a868bf7be06f806568215e9e846f', 6816489),
	(7, 'access', '2026-12-25 18:25:54.102355+00', true, '\xb7e3f621397f9938a64bae0fc466b40f85740ee10a9aa62f0ec1a6b1ed0d9f278309c7531109602d3099e802c0244965', 7662260),
	(8, 'collection', '2026-12-25 18:25:54.11228+00', true, '\xb89626b0976137afc09e4797c0ce965f6ce08e09be5433bbb77bec7245aae39fc2aac21dd25009a717f9fe768e835eea', 4974996),
	(9, 'dashboard', '2026-12-25 18:25:54.118844+00', true, '\x2fce78973a0cb1d87a13e6b14d19b2aaf3991f4c151ead1f1bf1cb437aa1911d7812facfb7a95b0dca54664a721e324e', 2509436);
INSERT INTO public.actions OVERRIDING SYSTEM VALUE VALUES
	(6, 1, 6, 240, 1, '\xe25bbfd1795a19aaf56d6087868cd3fb1084f22800d63313b4b4af2015a3dedb', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4d6174657269616c732f436c6f74682e6d6174222c22646967657374223a2232333535663962646261306462653539653433663662633466613265396561313961646131356436393539366661613033623964316631613332313131636135222c2273697a65223a3234307d5d7d5d7d'),
	(8, 1, 8, 619, 1, '\x9724181f159aeb25241c7a8579814e18dad4de7a218f62e9c64572e125a8a3af', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4368617261637465722f536b656c65746f6e2e707265666162222c22646967657374223a2234656532353264633663326133613536303963636234373731353532613133653833316533363533623662353564383766653833363064393763323663383933222c2273697a65223a3631397d5d7d5d7d'),
	(7, 1, 7, 242, 1, '\xdae43e3696982d6b0026b655c1244a93133e3a5566512c815201487c124d8112', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4d6174657269616c732f4c6561746865722e6d6174222c22646967657374223a2266613535366261383131386665343838643663663037656333376261613933393833363433373936383336626431663333636131343735373031653333616465222c2273697a65223a3234327d5d7d5d7d'),
	(1, 1, 1, 720, 1, '\x328c8e8509f1cf17a910fbeee80df5e5b1bff7e46e2bcf5d9a66c0de6f16828c', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4368617261637465722f426f64792e707265666162222c22646967657374223a2233646165646538343138313964633631636536613930626466396565633136653635633836323030633031613763316132663137336631303234373630323732222c2273697a65223a3438317d2c7b2270617468223a224173736574732f4d6174657269616c732f536b696e2e6d6174222c22646967657374223a2235356637363834316662326162323532613464326434386430386463366639333763666433343739623936353364653266663038623864363465653938626139222c2273697a65223a3233397d5d7d5d7d'),
	(3, 1, 3, 571, 1, '\x5f9a19d4480b089fe718cd9221c79ba1cbf7db8bb544c3dabb92d8b6673ede88', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4f7574666974732f436c6f616b2e707265666162222c22646967657374223a2231306336353663623730323361336536646130366639366633353531653561366666623363346439303362303663303834333435303831366338643139633439222c2273697a65223a3537317d5d7d5d7d'),
	(4, 1, 4, 563, 1, '\x5dc4ce57ba4cc648aca3a0e43bf8d34176ac5c40590160dcad9dceaabef914e5', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4f7574666974732f48656c6d65742e707265666162222c22646967657374223a2261393531303031343236326361383536363031353137303332326436653862343832613631633863663862343366633235623963376539376232373137663931222c2273697a65223a3536337d5d7d5d7d'),
	(2, 1, 2, 562, 1, '\xdf4e185d733f702057dee8e5f13b5a0b37dd21bfba65da07901b89b30d1215cc', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4f7574666974732f426f6f74732e707265666162222c22646967657374223a2262346638366236366561616662343436643864313832313437316435336462336438643165323230373632333562316164643165323430303436306630623362222c2273697a65223a3536327d5d7d5d7d'),
	(5, 1, 5, 561, 1, '\x36025bffe0c39483d9d042e289ebfb747553823266beba993d3c699d1c46bdb1', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4f7574666974732f486f6f642e707265666162222c22646967657374223a2235376132633466353634333235396366376664323530306235316533646461383637653936656533666362613839643164303935336264333737383461303133222c2273697a65223a3536317d5d7d5d7d'),
	(9, 1, 22, 580, 1, '\x760d92174fbf55f4254842bf5d4736815690f7e29d3bb7fb28e4a51a103bb9bd', '{zip/1}', NULL, '\x7b227772697465223a5b7b22726563697065223a7b227a6970223a7b226d6574686f64223a2273746f726564227d7d2c227265766973696f6e223a312c22656e7472696573223a5b7b2270617468223a224173736574732f4f7574666974732f436c6f616b2e707265666162222c22646967657374223a2239326262363564383930376235346230343866336365613133656436646663343334363733386362386461396164613462656139303431396137636132646464222c2273697a65223a3538307d5d7d5d7d');
INSERT INTO public.audit_records OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-25 18:25:54.437648+00', 'local', 'publish.begin', 'game', '{"build": "1", "track": {"line": null, "site": "@FOLDER@/site", "channel": "live", "platform": "default"}, "content": "5aef8768da9f23c994c48a172b74edd7295486cf19db6f508eebba87d9abe513"}'),
	(2, '2026-12-25 18:25:54.623733+00', 'local', 'publish', 'game', '{"build": "1", "track": {"line": null, "site": "@FOLDER@/site", "channel": "live", "platform": "default"}, "version": "1.1", "restores": null, "sequence": 1, "recorded_late": []}'),
	(3, '2026-12-25 18:25:54.831353+00', 'local', 'publish.begin', 'game', '{"build": "2", "track": {"line": null, "site": "@FOLDER@/site", "channel": "live", "platform": "default"}, "content": "288ab51e254510e0190090c2559c133818684bc82a30dad3a60f7c10676b71ad"}'),
	(4, '2026-12-25 18:25:55.021013+00', 'local', 'publish', 'game', '{"build": "2", "track": {"line": null, "site": "@FOLDER@/site", "channel": "live", "platform": "default"}, "version": "1.2", "restores": null, "sequence": 2, "recorded_late": []}'),
	(5, '2026-12-25 18:25:55.108682+00', 'local', 'pin', 'game', '{"build": "1", "reason": "sent to certification"}');
INSERT INTO public.build_rows VALUES
	(1, 8, 8, 8, 1910, 7, 0, 0, 0, false, false, 'built', DEFAULT, '{1,2,3,4,0}', NULL),
	(1, 7, 7, 7, 805, 6, 0, 0, 0, false, false, 'built', DEFAULT, '{1,3}', NULL),
	(1, 6, 6, 6, 811, 5, 0, 0, 0, false, false, 'built', DEFAULT, '{2,4}', NULL),
	(1, 1, 1, 1, 1291, 0, 0, 1, 0, false, false, 'built', DEFAULT, '{1,2,3,4}', NULL),
	(1, 2, 2, 2, 562, 1, 0, 2, 0, false, false, 'built', DEFAULT, '{}', NULL),
	(1, 5, 5, 5, 561, 4, 0, 2, 0, false, false, 'built', DEFAULT, '{}', NULL),
	(1, 3, 3, 3, 571, 2, 0, 2, 0, false, false, 'built', DEFAULT, '{}', NULL),
	(1, 4, 4, 4, 563, 3, 0, 2, 0, false, false, 'built', DEFAULT, '{}', NULL),
	(2, 1, 1, 1, 720, 0, 0, 1, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 2, 2, 2, 562, 1, 0, 2, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 4, 4, 4, 563, 3, 0, 2, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 5, 5, 5, 561, 4, 0, 2, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 6, 6, 6, 240, 5, 0, 0, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 7, 7, 7, 242, 6, 0, 0, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 8, 8, 8, 619, 7, 0, 0, 0, true, false, 'built', DEFAULT, '{}', NULL),
	(2, 3, 9, 22, 580, 2, 0, 2, 0, false, false, 'built', DEFAULT, '{}', NULL);
INSERT INTO public.builds OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'default', 1, '\x33f75feb92708c0e520835a4b6b3482f82a94a022edbfa12cd8ce608824fab8a', false, 0, '{"these zips hold source files, which no Unity player loads; set `builder` on a group to have the Editor build it, or format = \"unityfs\" for text and data"}', 'succeeded', false, '2026-12-25 18:25:54.278962+00', '2026-12-25 18:25:54.38277+00', 'r1', 'main', NULL, NULL, 'recorded', NULL, NULL),
	(2, 1, 'default', 2, '\x33f75feb92708c0e520835a4b6b3482f82a94a022edbfa12cd8ce608824fab8a', false, 0, '{"these zips hold source files, which no Unity player loads; set `builder` on a group to have the Editor build it, or format = \"unityfs\" for text and data"}', 'succeeded', false, '2026-12-25 18:25:54.72587+00', '2026-12-25 18:25:54.77947+00', 'r2', 'main', NULL, NULL, 'recorded', NULL, NULL);
INSERT INTO public.documents VALUES
	(1, '\x33f75feb92708c0e520835a4b6b3482f82a94a022edbfa12cd8ce608824fab8a', '\x7b22656e67696e65223a22756e697479222c22706c6174666f726d223a2264656661756c74222c22636f6e666967223a7b226e616d65223a6e756c6c2c22656e67696e65223a22756e697479222c22666f726d6174223a6e756c6c2c22636f6d7072657373696f6e223a226e6f6e65222c2267726f7570223a5b7b226e616d65223a22736b656c65746f6e222c22696e636c756465223a5b224173736574732f4368617261637465722f536b656c65746f6e2e707265666162225d7d2c7b226e616d65223a22626f6479222c22696e636c756465223a5b224173736574732f4368617261637465722f426f64792e707265666162225d2c2264656c6976657279223a226f6e2d64656d616e64227d2c7b226e616d65223a226f757466697473222c22696e636c756465223a5b224173736574732f4f7574666974732f2a2e707265666162225d2c227061636b223a2273657061726174656c79222c2264656c6976657279223a226f6e2d64656d616e64222c226368756e6b223a226175746f227d5d7d2c2273657474696e6773223a7b7d2c226c6f636b223a7b226368756e6b73223a7b226f7574666974732f4173736574732f4f7574666974732f426f6f74732e707265666162223a313030332c226f7574666974732f4173736574732f4f7574666974732f436c6f616b2e707265666162223a313030302c226f7574666974732f4173736574732f4f7574666974732f48656c6d65742e707265666162223a313030312c226f7574666974732f4173736574732f4f7574666974732f486f6f642e707265666162223a313030327d7d7d');
INSERT INTO public.edge_sets OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\x36bd76db4c1cf7345e3ff297c079e400adf3d0912f4dbd66fafd4228360651c4'),
	(2, 1, '\x763d9b4502097d619b3c6bbc1a429488cf818e7bc5fbdf6b09ee2c2c7be79f17');
INSERT INTO public.edges VALUES
	(1, 2, 3, 'hard'),
	(1, 2, 7, 'hard'),
	(2, 9, 2, 'hard'),
	(2, 9, 3, 'hard'),
	(2, 9, 6, 'hard'),
	(2, 10, 2, 'hard'),
	(2, 10, 3, 'hard'),
	(2, 10, 5, 'hard'),
	(2, 11, 2, 'hard'),
	(2, 11, 3, 'hard'),
	(2, 11, 6, 'hard'),
	(2, 12, 2, 'hard'),
	(2, 12, 3, 'hard'),
	(2, 12, 5, 'hard');
INSERT INTO public.farm VALUES
	(true, '6007d951-05d7-40e2-a2c5-dba0d419dfe3');
INSERT INTO public.history_builds VALUES
	(1, 1, '2026-12-25 18:25:54.278962+00', 'r1', NULL, '{}'),
	(1, 2, '2026-12-25 18:25:54.72587+00', 'r2', NULL, '{}');
INSERT INTO public.history_contents VALUES
	(1, '\x3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd', '\x0a460a1c4173736574732f4368617261637465722f426f64792e70726566616212203daede841819dc61ce6a90bdf9eec16e65c86200c01a7c1a2f173f102476027218e10320e1030a430a194173736574732f4d6174657269616c732f536b696e2e6d6174122055f76841fb2ab252a4d2d48d08dc6f937cfd3479b9653de2ff08b8d64ee98ba918ef0120ef01', '["Assets/Character/Body.prefab","Assets/Materials/Skin.mat"]'),
	(1, '\x534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79', '\x0a450a1b4173736574732f4f7574666974732f426f6f74732e7072656661621220b4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b18b20420b204', '["Assets/Outfits/Boots.prefab"]'),
	(1, '\xbf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026', '\x0a460a1c4173736574732f4f7574666974732f48656c6d65742e7072656661621220a9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f9118b30420b304', '["Assets/Outfits/Helmet.prefab"]'),
	(1, '\x97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc', '\x0a440a1a4173736574732f4f7574666974732f486f6f642e707265666162122057a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a01318b10420b104', '["Assets/Outfits/Hood.prefab"]'),
	(1, '\x68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740', '\x0a440a1a4173736574732f4d6174657269616c732f436c6f74682e6d617412202355f9bdba0dbe59e43f6bc4fa2e9ea19ada15d69596faa03b9d1f1a32111ca518f00120f001', '["Assets/Materials/Cloth.mat"]'),
	(1, '\xe54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa', '\x0a460a1c4173736574732f4d6174657269616c732f4c6561746865722e6d61741220fa556ba8118fe488d6cf07ec37baa93983643796836bd1f33ca1475701e33ade18f20120f201', '["Assets/Materials/Leather.mat"]'),
	(1, '\xa700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96', '\x0a4a0a204173736574732f4368617261637465722f536b656c65746f6e2e70726566616212204ee252dc6c2a3a5609ccb4771552a13e831e3653b6b55d87fe8360d97c26c89318eb0420eb04', '["Assets/Character/Skeleton.prefab"]'),
	(1, '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x0a450a1b4173736574732f4f7574666974732f436c6f616b2e707265666162122092bb65d8907b54b048f3cea13ed6dfc4346738cb8da9ada4bea90419a7ca2ddd18c40420c404', '["Assets/Outfits/Cloak.prefab"]');
INSERT INTO public.history_tracks OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'default', 'main');
INSERT INTO public.history_versions OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 1, NULL, 1000, 0, false, false, true, 'body', 'reproducible', '\x3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd', '\x328c8e8509f1cf17a910fbeee80df5e5b1bff7e46e2bcf5d9a66c0de6f16828c', '{}', '{}'),
	(2, 1, 1, NULL, 714, 0, false, false, true, 'outfits/Assets/Outfits/Boots.prefab', 'reproducible', '\x534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79', '\xdf4e185d733f702057dee8e5f13b5a0b37dd21bfba65da07901b89b30d1215cc', '{}', '{}'),
	(4, 1, 1, NULL, 717, 0, false, false, true, 'outfits/Assets/Outfits/Helmet.prefab', 'reproducible', '\xbf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026', '\x5dc4ce57ba4cc648aca3a0e43bf8d34176ac5c40590160dcad9dceaabef914e5', '{}', '{}'),
	(5, 1, 1, NULL, 711, 0, false, false, true, 'outfits/Assets/Outfits/Hood.prefab', 'reproducible', '\x97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc', '\x36025bffe0c39483d9d042e289ebfb747553823266beba993d3c699d1c46bdb1', '{}', '{}'),
	(6, 1, 1, NULL, 390, 0, false, false, true, 'shared/Assets/Materials/Cloth.mat', 'reproducible', '\x68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740', '\xe25bbfd1795a19aaf56d6087868cd3fb1084f22800d63313b4b4af2015a3dedb', '{}', '{}'),
	(7, 1, 1, NULL, 396, 0, false, false, true, 'shared/Assets/Materials/Leather.mat', 'reproducible', '\xe54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa', '\xdae43e3696982d6b0026b655c1244a93133e3a5566512c815201487c124d8112', '{}', '{}'),
	(8, 1, 1, NULL, 781, 0, false, false, true, 'skeleton', 'reproducible', '\xa700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96', '\x9724181f159aeb25241c7a8579814e18dad4de7a218f62e9c64572e125a8a3af', '{}', '{}'),
	(9, 1, 2, NULL, 732, 152, true, false, true, 'outfits/Assets/Outfits/Cloak.prefab', 'reproducible', '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x760d92174fbf55f4254842bf5d4736815690f7e29d3bb7fb28e4a51a103bb9bd', '{Assets/Outfits/Cloak.prefab}', '{580}'),
	(3, 1, 1, 2, 723, 0, false, false, false, 'outfits/Assets/Outfits/Cloak.prefab', 'reproducible', '\x83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc', '\x5f9a19d4480b089fe718cd9221c79ba1cbf7db8bb544c3dabb92d8b6673ede88', '{}', '{}');
INSERT INTO public.layouts OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\xb78b2a1e5ac35ac40eda45aa6ee1b041248bc31f12c720b37876d770d389a1bb', 'body', 'body.zip', 1, 0, 'on-demand', '{skeleton}', '{Assets/Character/Body.prefab,Assets/Materials/Skin.mat}', '[]'),
	(2, 1, '\x5e2aa89f5b04a4d4d8fc36765ee30a505b4c7aac014f203c960b09e7529dda48', 'outfits/Assets/Outfits/Boots.prefab', 'outfits_assets_outfits_boots_prefab.d95767073303.zip', 2, 1003, 'on-demand', '{body,shared/Assets/Materials/Leather.mat,skeleton}', '{Assets/Outfits/Boots.prefab}', '[]'),
	(3, 1, '\x9265841b2f7c3b06d3afd0d01cb7cbf94f26e1788b7bb9c5456ad31330efb017', 'outfits/Assets/Outfits/Cloak.prefab', 'outfits_assets_outfits_cloak_prefab.15241a043341.zip', 2, 1000, 'on-demand', '{body,shared/Assets/Materials/Cloth.mat,skeleton}', '{Assets/Outfits/Cloak.prefab}', '[]'),
	(4, 1, '\x0baca79feb7d7fcfc7263227896992957ae0b9b12b13ae83e20ab00a50648ed1', 'outfits/Assets/Outfits/Helmet.prefab', 'outfits_assets_outfits_helmet_prefab.c1da9b7d47c9.zip', 2, 1001, 'on-demand', '{body,shared/Assets/Materials/Leather.mat,skeleton}', '{Assets/Outfits/Helmet.prefab}', '[]'),
	(5, 1, '\x8c5ccef24ede134a7098f97d3a291d20e6b5aa4b6be7dba824ed6fbefc63eccd', 'outfits/Assets/Outfits/Hood.prefab', 'outfits_assets_outfits_hood_prefab.63d362ae5fa2.zip', 2, 1002, 'on-demand', '{body,shared/Assets/Materials/Cloth.mat,skeleton}', '{Assets/Outfits/Hood.prefab}', '[]'),
	(6, 1, '\xd80b847077332caf62f64f49ad5531612b8d6d2eefeef4fe0e458b577e9524a5', 'shared/Assets/Materials/Cloth.mat', 'shared_assets_materials_cloth_mat.d9ef3a9fc70f.zip', 0, 0, 'on-demand', '{}', '{Assets/Materials/Cloth.mat}', '[]'),
	(7, 1, '\xf26a0376ae8085a1be4c8642d029db68214937a10a28f934777db9292c79e66a', 'shared/Assets/Materials/Leather.mat', 'shared_assets_materials_leather_mat.80fa1f9c1ca4.zip', 0, 0, 'on-demand', '{}', '{Assets/Materials/Leather.mat}', '[]'),
	(8, 1, '\x270083ab1024d402d0e7ee935970cef744d27590f3cde159df85a86629a63985', 'skeleton', 'skeleton.zip', 0, 0, 'install', '{}', '{Assets/Character/Skeleton.prefab}', '[]');
INSERT INTO public.offered_builds VALUES
	(1, 1, '\x5aef8768da9f23c994c48a172b74edd7295486cf19db6f508eebba87d9abe513', '2026-12-25 18:25:54.436108+00'),
	(2, 1, '\x288ab51e254510e0190090c2559c133818684bc82a30dad3a60f7c10676b71ad', '2026-12-25 18:25:54.83035+00');
INSERT INTO public.outputs VALUES
	(6, 1, 390, NULL, 0, '', '\x68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740', '\x06d05e969a68a9f5c872470991fdf397', 'projects/1/outputs/68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740-faa9635782024c4d865eadb17be47566', '\x0a440a1a4173736574732f4d6174657269616c732f436c6f74682e6d617412202355f9bdba0dbe59e43f6bc4fa2e9ea19ada15d69596faa03b9d1f1a32111ca518f00120f001', NULL, NULL, NULL, false),
	(8, 1, 781, NULL, 0, '', '\xa700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96', '\xc475b8cff77f8f880c31e85940422271', 'projects/1/outputs/a700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96-16a13dde980b4335aa513c0fdc99e477', '\x0a4a0a204173736574732f4368617261637465722f536b656c65746f6e2e70726566616212204ee252dc6c2a3a5609ccb4771552a13e831e3653b6b55d87fe8360d97c26c89318eb0420eb04', NULL, NULL, NULL, false),
	(7, 1, 396, NULL, 0, '', '\xe54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa', '\x1c73ff594daf8630b974e4510576e71a', 'projects/1/outputs/e54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa-df7a7ab25a0a45bb968d9c555ad9d37b', '\x0a460a1c4173736574732f4d6174657269616c732f4c6561746865722e6d61741220fa556ba8118fe488d6cf07ec37baa93983643796836bd1f33ca1475701e33ade18f20120f201', NULL, NULL, NULL, false),
	(1, 1, 1000, NULL, 0, '', '\x3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd', '\xd4aaa284f5ec8f686b623a745b40340f', 'projects/1/outputs/3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd-8e820b3dd7ef4c0482a044a4fa875073', '\x0a460a1c4173736574732f4368617261637465722f426f64792e70726566616212203daede841819dc61ce6a90bdf9eec16e65c86200c01a7c1a2f173f102476027218e10320e1030a430a194173736574732f4d6174657269616c732f536b696e2e6d6174122055f76841fb2ab252a4d2d48d08dc6f937cfd3479b9653de2ff08b8d64ee98ba918ef0120ef01', NULL, NULL, NULL, false),
	(11, 1, 781, NULL, 0, '', '\xa700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96', '\xc475b8cff77f8f880c31e85940422271', NULL, NULL, NULL, NULL, NULL, false),
	(12, 1, 396, NULL, 0, '', '\xe54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa', '\x1c73ff594daf8630b974e4510576e71a', NULL, NULL, NULL, NULL, NULL, false),
	(10, 1, 390, NULL, 0, '', '\x68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740', '\x06d05e969a68a9f5c872470991fdf397', NULL, NULL, NULL, NULL, NULL, false),
	(3, 1, 723, NULL, 0, '', '\x83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc', '\xe29e7b6fb01c9f0c9f8e1a81054dc668', 'projects/1/outputs/83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc-4ccad01507df48bb9f3cdf1602a64c92', '\x0a450a1b4173736574732f4f7574666974732f436c6f616b2e707265666162122010c656cb7023a3e6da06f96f3551e5a6ffb3c4d903b06c0843450816c8d19c4918bb0420bb04', NULL, NULL, NULL, false),
	(4, 1, 717, NULL, 0, '', '\xbf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026', '\x46910d21d6681113e2cd5a1ac1d4473d', 'projects/1/outputs/bf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026-6068b8010e0f46078eb3f31a4698011c', '\x0a460a1c4173736574732f4f7574666974732f48656c6d65742e7072656661621220a9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f9118b30420b304', NULL, NULL, NULL, false),
	(2, 1, 714, NULL, 0, '', '\x534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79', '\x6a06d8c8c4bb199cad66b09bcdd73051', 'projects/1/outputs/534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79-f10831103c314b28800305601d886299', '\x0a450a1b4173736574732f4f7574666974732f426f6f74732e7072656661621220b4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b18b20420b204', NULL, NULL, NULL, false),
	(5, 1, 711, NULL, 0, '', '\x97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc', '\x89a926f5fab22a252a03201722db3a7c', 'projects/1/outputs/97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc-2ac64f9294f243ee98688e9b63c3ea85', '\x0a440a1a4173736574732f4f7574666974732f486f6f642e707265666162122057a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a01318b10420b104', NULL, NULL, NULL, false),
	(13, 1, 1000, NULL, 0, '', '\x3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd', '\xd4aaa284f5ec8f686b623a745b40340f', NULL, NULL, NULL, NULL, NULL, false),
	(20, 1, 714, NULL, 0, '', '\x534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79', '\x6a06d8c8c4bb199cad66b09bcdd73051', NULL, NULL, NULL, NULL, NULL, false),
	(21, 1, 711, NULL, 0, '', '\x97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc', '\x89a926f5fab22a252a03201722db3a7c', NULL, NULL, NULL, NULL, NULL, false),
	(18, 1, 723, NULL, 0, '', '\x83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc', '\xe29e7b6fb01c9f0c9f8e1a81054dc668', NULL, NULL, NULL, NULL, NULL, false),
	(19, 1, 717, NULL, 0, '', '\xbf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026', '\x46910d21d6681113e2cd5a1ac1d4473d', NULL, NULL, NULL, NULL, NULL, false),
	(22, 1, 732, NULL, 0, '', '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x35e118d5534cb2d06fef41999c893df1', 'projects/1/outputs/2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0-2392358b056743a88847657b6f5e0f4d', '\x0a450a1b4173736574732f4f7574666974732f436c6f616b2e707265666162122092bb65d8907b54b048f3cea13ed6dfc4346738cb8da9ada4bea90419a7ca2ddd18c40420c404', NULL, NULL, NULL, false),
	(23, 1, 732, NULL, 0, '', '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x35e118d5534cb2d06fef41999c893df1', NULL, NULL, NULL, NULL, NULL, false);
INSERT INTO public.packs OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'projects/1/sources/1fb9ccc0b2e0b781c2a50f20c4acfb431d915a10782fcf2eef0115209e48dc24-2f872cc19c91487796bf0e713a75b36e', 4078, '2026-12-26 18:25:54.272826+00'),
	(2, 1, 'projects/1/sources/a288db71e02af6812df08b1a6f2b05ec5f8c31adec0581bb4d51041d9af40222-44d4765608bc4b76ace4400fd83bb7bb', 580, '2026-12-26 18:25:54.724599+00');
INSERT INTO public.patch_tasks OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 1000, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 510, 1, true, 'patch/1', '\x3a254b23427c2e7de7743a1dfdfbe4ee509bfcece8c713efd3124d17dfaddadd', '\x', 'local-1', '\x324f4eeab965c919dd827c0684a9ecf453745add09b7cf959e67f56e7a4ed3b0', 'projects/1/outputs/324f4eeab965c919dd827c0684a9ecf453745add09b7cf959e67f56e7a4ed3b0-0c2058d8a2a249a08ee06a73878b85ba'),
	(2, 1, 714, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 424, 1, true, 'patch/1', '\x534b598afca1a6147c88313f50393282a4866cb456e4586359256f9078517b79', '\x', 'local-1', '\x8697345d715f3bb68a82df200c612ceb677a996da76bf4c3142804e6c33d293b', 'projects/1/outputs/8697345d715f3bb68a82df200c612ceb677a996da76bf4c3142804e6c33d293b-6e7cf758ac7443dc87edb4e61c924560'),
	(3, 1, 390, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 267, 1, true, 'patch/1', '\x68a14a8e9b1f90d983d4a8e41c1404bfbe522e71d6f4d2992e76766c6cc94740', '\x', 'local-1', '\x130e4509b5edf7b9a6c37a5ae0461651462334f0eebd78f2325e784e6bc11258', 'projects/1/outputs/130e4509b5edf7b9a6c37a5ae0461651462334f0eebd78f2325e784e6bc11258-e3fc8bfd2e8e40f692ac8914a9044160'),
	(4, 1, 723, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 427, 1, true, 'patch/1', '\x83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc', '\x', 'local-1', '\x8e37656f90fa0a42e001b325f6ef10f58beccf8746cc20adf9575d253ac5af55', 'projects/1/outputs/8e37656f90fa0a42e001b325f6ef10f58beccf8746cc20adf9575d253ac5af55-6456235f3dac48ec9dd494469ad9959f'),
	(5, 1, 711, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 426, 1, true, 'patch/1', '\x97127c326cbfc46fd27429d6e64d7a86d6348d8a1ab048c0410ee53482f8e3dc', '\x', 'local-1', '\xdb088de9329b137f154497d7d089a876f0cfbbfc764e58dfb4532aa5c132d488', 'projects/1/outputs/db088de9329b137f154497d7d089a876f0cfbbfc764e58dfb4532aa5c132d488-779d2842bf5b415fa0e6979a79874023'),
	(6, 1, 781, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 306, 1, true, 'patch/1', '\xa700bf8f86cefa1df1d8c35fa55ad126310b0d9f4bddf7b1ec47d43e21223d96', '\x', 'local-1', '\x2d40a43c8329687e07ba1dd451ab894cab258b6cc8e3c2591c9f126e7bd1e246', 'projects/1/outputs/2d40a43c8329687e07ba1dd451ab894cab258b6cc8e3c2591c9f126e7bd1e246-6d113ba1e84242dc91d0af7dfa3c6418'),
	(7, 1, 717, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 426, 1, true, 'patch/1', '\xbf04587e526c870e72c40bc88e6863848e3cbce8dc9abf4f943f1fd404f3a026', '\x', 'local-1', '\xe592bea93a96c7c2c7530fce41c01291db1e8abef3b017230cd3bc703b05dddc', 'projects/1/outputs/e592bea93a96c7c2c7530fce41c01291db1e8abef3b017230cd3bc703b05dddc-bcf0a95869bd44608a45d4c892c97478'),
	(8, 1, 396, '2026-12-25 18:26:54.446848+00', '-infinity', '2026-12-25 18:35:54.44959+00', 269, 1, true, 'patch/1', '\xe54e505ea91a7cb31e3d8aef8899ef17d97c2500f44e820ab7cfbd7c73ff82aa', '\x', 'local-1', '\xc31bb6b48f7c9dc94f1fbd4c2618ebb6100eb633231c3ad84713f96ad00a9811', 'projects/1/outputs/c31bb6b48f7c9dc94f1fbd4c2618ebb6100eb633231c3ad84713f96ad00a9811-1984819c83974453a88a74080f4d829c'),
	(18, 1, 732, '2026-12-25 18:26:54.850305+00', '-infinity', '2026-12-25 18:35:54.863019+00', 68, 1, true, 'patch/1', '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x83db19f1a2daa600f5b26ad96421b9e56a11d217d81c52c306db344e52b1c0cc', 'local-2', '\x090f972a4c6b288f20f01c24c50dd1c0f3f21f346fe1b3f24cf6771d506c4b3f', 'projects/1/outputs/090f972a4c6b288f20f01c24c50dd1c0f3f21f346fe1b3f24cf6771d506c4b3f-2c77f964a93e407a8f42d6bd7525587c'),
	(17, 1, 732, '2026-12-25 18:26:54.850305+00', '-infinity', '2026-12-25 18:35:54.863019+00', 435, 1, true, 'patch/1', '\x2f8ffbd501bfd552775b2c3ceac96a3608b03a5d29412ca3584151df147c12f0', '\x', 'local-2', '\xd7a932e5ad9f8be65ec8b1ec91c3866844b6b09f7ae700881620fbbc27ac6e72', 'projects/1/outputs/d7a932e5ad9f8be65ec8b1ec91c3866844b6b09f7ae700881620fbbc27ac6e72-fb1010d75f4e4837bb5ecdd0d80b4cf3');
INSERT INTO public.paths OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\x3b4e2a91e0f386266a22ec30b83ed12808ec3d2938890d14d64aa86add8a970b', 'Assets/Character'),
	(2, 1, '\xb688cd921ccd471780a0e97a21006e41a6c8ac4f5ef17e2ddb308537b690ceda', 'Assets/Character/Body.prefab'),
	(3, 1, '\x063708626438bd0862e43617ac3910b6c3a313bbf99572ace1ea794144c4d650', 'Assets/Character/Skeleton.prefab'),
	(4, 1, '\xc66346762443d995da219f65d87dc69fa530d294043bb8c46445c9f5e6aacd18', 'Assets/Materials'),
	(5, 1, '\x5f0cf106a3abd6a84eec6f65067ceff92dd1c32b3261a1a4c6b46db9f0e5d739', 'Assets/Materials/Cloth.mat'),
	(6, 1, '\x2d6aa62343a6d5f49cd9f71858ee5af6fd47f288d6ac3701a69f7dbf1873e1c6', 'Assets/Materials/Leather.mat'),
	(7, 1, '\xfde308ee992dd66845eb2db6febcfd46ce117d4dfeb5b7008286a5d1fce4eb26', 'Assets/Materials/Skin.mat'),
	(8, 1, '\x004daad014642cf1b1bc1fa272e5096501ead2c66d877bb6216c5ae2dfdea715', 'Assets/Outfits'),
	(9, 1, '\x022dc0b9376099b345575bfec8cf91a4cc8e07f7a1087a9c4b7332119649a0af', 'Assets/Outfits/Boots.prefab'),
	(10, 1, '\x5bd1ac8f713605a715409024d9374cadbc4fb27c4c68de4e1e0ba27ca48e3302', 'Assets/Outfits/Cloak.prefab'),
	(11, 1, '\xac6d66cb4f48eaf339ce58b82c8b67f3deefa83093a9953b604530b4e9732b45', 'Assets/Outfits/Helmet.prefab'),
	(12, 1, '\xce7faebdfc58f07ff639bef828afda0b52deb4c1611edfe588d8cffa26440f7c', 'Assets/Outfits/Hood.prefab');
INSERT INTO public.pins VALUES
	(1, 'sent to certification', 'local', '2026-12-25 18:25:55.107767+00');
INSERT INTO public.projects OVERRIDING SYSTEM VALUE VALUES
	(1, 'game');
INSERT INTO public.releases VALUES
	(1, 1, 1, NULL, '2026-12-25 18:25:54+00', '@FOLDER@/site', 'live', 'default', '', '1.1', NULL, '\x5aef8768da9f23c994c48a172b74edd7295486cf19db6f508eebba87d9abe513'),
	(1, 2, 2, NULL, '2026-12-25 18:25:54+00', '@FOLDER@/site', 'live', 'default', '', '1.2', NULL, '\x288ab51e254510e0190090c2559c133818684bc82a30dad3a60f7c10676b71ad');
INSERT INTO public.runs VALUES
	(6, 6, '2026-12-25 18:25:54.292621+00', '2026-12-25 18:25:54.299989+00', NULL, NULL, 'build', 'local-1'),
	(8, 8, '2026-12-25 18:25:54.292621+00', '2026-12-25 18:25:54.300093+00', NULL, NULL, 'build', 'local-1'),
	(7, 7, '2026-12-25 18:25:54.29594+00', '2026-12-25 18:25:54.307356+00', NULL, NULL, 'build', 'local-2'),
	(1, 1, '2026-12-25 18:25:54.310814+00', '2026-12-25 18:25:54.320074+00', NULL, NULL, 'build', 'local-1'),
	(11, 8, '2026-12-25 18:25:54.316975+00', '2026-12-25 18:25:54.330894+00', NULL, NULL, 'verify', 'local-2'),
	(12, 7, '2026-12-25 18:25:54.324191+00', '2026-12-25 18:25:54.336781+00', NULL, NULL, 'verify', 'local-1'),
	(10, 6, '2026-12-25 18:25:54.327348+00', '2026-12-25 18:25:54.341782+00', NULL, NULL, 'verify', 'local-2'),
	(3, 3, '2026-12-25 18:25:54.332381+00', '2026-12-25 18:25:54.348159+00', NULL, NULL, 'build', 'local-1'),
	(4, 4, '2026-12-25 18:25:54.332381+00', '2026-12-25 18:25:54.348176+00', NULL, NULL, 'build', 'local-1'),
	(2, 2, '2026-12-25 18:25:54.337095+00', '2026-12-25 18:25:54.353195+00', NULL, NULL, 'build', 'local-2'),
	(5, 5, '2026-12-25 18:25:54.337095+00', '2026-12-25 18:25:54.35321+00', NULL, NULL, 'build', 'local-2'),
	(13, 1, '2026-12-25 18:25:54.349461+00', '2026-12-25 18:25:54.358353+00', NULL, NULL, 'verify', 'local-2'),
	(20, 2, '2026-12-25 18:25:54.358376+00', '2026-12-25 18:25:54.361873+00', NULL, NULL, 'verify', 'local-1'),
	(21, 5, '2026-12-25 18:25:54.362194+00', '2026-12-25 18:25:54.367945+00', NULL, NULL, 'verify', 'local-1'),
	(18, 3, '2026-12-25 18:25:54.364982+00', '2026-12-25 18:25:54.379188+00', NULL, NULL, 'verify', 'local-2'),
	(19, 4, '2026-12-25 18:25:54.367572+00', '2026-12-25 18:25:54.382273+00', NULL, NULL, 'verify', 'local-2'),
	(22, 9, '2026-12-25 18:25:54.73705+00', '2026-12-25 18:25:54.758415+00', NULL, NULL, 'build', 'local-2'),
	(23, 9, '2026-12-25 18:25:54.7689+00', '2026-12-25 18:25:54.778966+00', NULL, NULL, 'verify', 'local-1');
INSERT INTO public.segment_assets VALUES
	(1, 1, 0, false, 'folder', 'e50e509f469def0bc419b221f57bc11b', NULL),
	(1, 2, 481, true, 'prefab', 'edff0572ee4c4db597ad71969cf06488', '\x3daede841819dc61ce6a90bdf9eec16e65c86200c01a7c1a2f173f1024760272'),
	(1, 3, 619, true, 'prefab', '087cb0845db6e4174274ff77843e65bc', '\x4ee252dc6c2a3a5609ccb4771552a13e831e3653b6b55d87fe8360d97c26c893'),
	(1, 4, 0, false, 'folder', 'b32485e5d35fed4d286c9abd4922208c', NULL),
	(1, 5, 240, true, 'material', '7f761948118dc22169913ea4b93fbb76', '\x2355f9bdba0dbe59e43f6bc4fa2e9ea19ada15d69596faa03b9d1f1a32111ca5'),
	(1, 6, 242, true, 'material', '1459a0b32fb41cdcb37657f6bc2edfff', '\xfa556ba8118fe488d6cf07ec37baa93983643796836bd1f33ca1475701e33ade'),
	(1, 7, 239, true, 'material', 'c199c26b508e1eebed4e55905d8ead23', '\x55f76841fb2ab252a4d2d48d08dc6f937cfd3479b9653de2ff08b8d64ee98ba9'),
	(1, 8, 0, false, 'folder', '59b9db285d7374517a6b1023ca0c0d08', NULL),
	(2, 9, 562, true, 'prefab', '676ede22d3a3248f005996dfa42f1956', '\xb4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b'),
	(2, 10, 571, true, 'prefab', 'f0768d0a4ce362079c19de51cb83ac48', '\x10c656cb7023a3e6da06f96f3551e5a6ffb3c4d903b06c0843450816c8d19c49'),
	(2, 11, 563, true, 'prefab', 'b129f2fd11cf7dd0dc08ea6aeb36186b', '\xa9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f91'),
	(2, 12, 561, true, 'prefab', 'e7863f2fa497ac0d56cbaf6f9b39c104', '\x57a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a013'),
	(3, 9, 562, true, 'prefab', '676ede22d3a3248f005996dfa42f1956', '\xb4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b'),
	(3, 10, 580, true, 'prefab', 'f0768d0a4ce362079c19de51cb83ac48', '\x92bb65d8907b54b048f3cea13ed6dfc4346738cb8da9ada4bea90419a7ca2ddd'),
	(3, 11, 563, true, 'prefab', 'b129f2fd11cf7dd0dc08ea6aeb36186b', '\xa9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f91'),
	(3, 12, 561, true, 'prefab', 'e7863f2fa497ac0d56cbaf6f9b39c104', '\x57a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a013');
INSERT INTO public.segments OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\x614a9a528deb77bf526e892339f17df2b75630be412a04c83f5fee7d7e5a3f5a', '\x0a740a104173736574732f4368617261637465721206666f6c6465721a120a10e50e509f469def0bc419b221f57bc11b2a440a154173736574732f4368617261637465722e6d6574611207736964656361721a20726dc209a85d91d3e0c32d00f0a9dfcb90cfddaecdbdb9d91df61928b4217bbc206a0a8e020a1c4173736574732f4368617261637465722f426f64792e70726566616212067072656661621a120a10edff0572ee4c4db597ad71969cf0648820012a2d1206736f757263651a203daede841819dc61ce6a90bdf9eec16e65c86200c01a7c1a2f173f102476027220e1032a500a214173736574732f4368617261637465722f426f64792e7072656661622e6d6574611207736964656361721a20a8a39ae84e2296230781544745c0e283943755dce2536e0b8d5d684d4157e9f72058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a10c199c26b508e1eebed4e55905d8ead231a04686172643a177b226e6f64655f6e616d6573223a5b22426f6479225d7d0aed010a204173736574732f4368617261637465722f536b656c65746f6e2e70726566616212067072656661621a120a10087cb0845db6e4174274ff77843e65bc20012a2d1206736f757263651a204ee252dc6c2a3a5609ccb4771552a13e831e3653b6b55d87fe8360d97c26c89320eb042a540a254173736574732f4368617261637465722f536b656c65746f6e2e7072656661622e6d6574611207736964656361721a202c7ce832572bc99f8f4ac3adbbdd40e26e007642725ed5fe4d6ec7f57c47670b20583a267b226e6f64655f6e616d6573223a5b2248656164222c2248697073222c225370696e65225d7d0a740a104173736574732f4d6174657269616c731206666f6c6465721a120a10b32485e5d35fed4d286c9abd4922208c2a440a154173736574732f4d6174657269616c732e6d6574611207736964656361721a206d9e530d3c25536e6d1140fe269c88e17ea553616429779f6b845fa066a3d379206a0abb010a1a4173736574732f4d6174657269616c732f436c6f74682e6d617412086d6174657269616c1a120a107f761948118dc22169913ea4b93fbb7620012a2d1206736f757263651a202355f9bdba0dbe59e43f6bc4fa2e9ea19ada15d69596faa03b9d1f1a32111ca520f0012a4e0a1f4173736574732f4d6174657269616c732f436c6f74682e6d61742e6d6574611207736964656361721a2061003709063ece2fb058e69f4f2536c0e85435521b7fdfe299c2d04718eb4cdc205e0abf010a1c4173736574732f4d6174657269616c732f4c6561746865722e6d617412086d6174657269616c1a120a101459a0b32fb41cdcb37657f6bc2edfff20012a2d1206736f757263651a20fa556ba8118fe488d6cf07ec37baa93983643796836bd1f33ca1475701e33ade20f2012a500a214173736574732f4d6174657269616c732f4c6561746865722e6d61742e6d6574611207736964656361721a207a291a8fb016f4851221bceb644ce40300248aee8553e5cd2a51bfe822c2e091205e0ab9010a194173736574732f4d6174657269616c732f536b696e2e6d617412086d6174657269616c1a120a10c199c26b508e1eebed4e55905d8ead2320012a2d1206736f757263651a2055f76841fb2ab252a4d2d48d08dc6f937cfd3479b9653de2ff08b8d64ee98ba920ef012a4d0a1e4173736574732f4d6174657269616c732f536b696e2e6d61742e6d6574611207736964656361721a20a4b4d8eee76c4bb860545c9b921f7260e04bae5b3170a59c4bc67072a77eca04205e0a700a0e4173736574732f4f7574666974731206666f6c6465721a120a1059b9db285d7374517a6b1023ca0c0d082a420a134173736574732f4f7574666974732e6d6574611207736964656361721a20147d8477aa8d5e3470311df75f74ff7486d3913ddbe7e0e72a03fdd4f2baa4bb206a'),
	(2, 1, '\x3b7af5bdde1a32c3d26dadcdf2e6c1282e29c4d3d2b26b9a3073d7447f971034', '\x0aa9020a1b4173736574732f4f7574666974732f426f6f74732e70726566616212067072656661621a120a10676ede22d3a3248f005996dfa42f195620012a2d1206736f757263651a20b4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b20b2042a4f0a204173736574732f4f7574666974732f426f6f74732e7072656661622e6d6574611207736964656361721a20e3043e28d8de29f91602abc12b20f004946a87b363d60097eb78b0221fbb0e932058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a101459a0b32fb41cdcb37657f6bc2edfff1a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a187b226e6f64655f6e616d6573223a5b22426f6f7473225d7d0aa9020a1b4173736574732f4f7574666974732f436c6f616b2e70726566616212067072656661621a120a10f0768d0a4ce362079c19de51cb83ac4820012a2d1206736f757263651a2010c656cb7023a3e6da06f96f3551e5a6ffb3c4d903b06c0843450816c8d19c4920bb042a4f0a204173736574732f4f7574666974732f436c6f616b2e7072656661622e6d6574611207736964656361721a200cfbb4bec5f5a96e39c102142b738a13829bdb3ebd31c26f8ddab9181408ffdd2058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a107f761948118dc22169913ea4b93fbb761a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a187b226e6f64655f6e616d6573223a5b22436c6f616b225d7d0aac020a1c4173736574732f4f7574666974732f48656c6d65742e70726566616212067072656661621a120a10b129f2fd11cf7dd0dc08ea6aeb36186b20012a2d1206736f757263651a20a9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f9120b3042a500a214173736574732f4f7574666974732f48656c6d65742e7072656661622e6d6574611207736964656361721a2088712beeaf20db7f56ab6d8f59ee3e96607380630f3b2bfe05afb3928ac5fd552058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a101459a0b32fb41cdcb37657f6bc2edfff1a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a197b226e6f64655f6e616d6573223a5b2248656c6d6574225d7d0aa6020a1a4173736574732f4f7574666974732f486f6f642e70726566616212067072656661621a120a10e7863f2fa497ac0d56cbaf6f9b39c10420012a2d1206736f757263651a2057a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a01320b1042a4e0a1f4173736574732f4f7574666974732f486f6f642e7072656661622e6d6574611207736964656361721a201ce280fde0883470a890de3bf45fdb7bf7f9d40ce2a532cdf05f0e43b92d83422058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a107f761948118dc22169913ea4b93fbb761a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a177b226e6f64655f6e616d6573223a5b22486f6f64225d7d'),
	(3, 1, '\xa21e848e4f9749f030081a1801b37ca9ba029aea81a55ba2db8710860a885e51', '\x0aa9020a1b4173736574732f4f7574666974732f426f6f74732e70726566616212067072656661621a120a10676ede22d3a3248f005996dfa42f195620012a2d1206736f757263651a20b4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b20b2042a4f0a204173736574732f4f7574666974732f426f6f74732e7072656661622e6d6574611207736964656361721a20e3043e28d8de29f91602abc12b20f004946a87b363d60097eb78b0221fbb0e932058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a101459a0b32fb41cdcb37657f6bc2edfff1a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a187b226e6f64655f6e616d6573223a5b22426f6f7473225d7d0aa9020a1b4173736574732f4f7574666974732f436c6f616b2e70726566616212067072656661621a120a10f0768d0a4ce362079c19de51cb83ac4820012a2d1206736f757263651a2092bb65d8907b54b048f3cea13ed6dfc4346738cb8da9ada4bea90419a7ca2ddd20c4042a4f0a204173736574732f4f7574666974732f436c6f616b2e7072656661622e6d6574611207736964656361721a200cfbb4bec5f5a96e39c102142b738a13829bdb3ebd31c26f8ddab9181408ffdd2058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a107f761948118dc22169913ea4b93fbb761a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a187b226e6f64655f6e616d6573223a5b22436c6f616b225d7d0aac020a1c4173736574732f4f7574666974732f48656c6d65742e70726566616212067072656661621a120a10b129f2fd11cf7dd0dc08ea6aeb36186b20012a2d1206736f757263651a20a9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f9120b3042a500a214173736574732f4f7574666974732f48656c6d65742e7072656661622e6d6574611207736964656361721a2088712beeaf20db7f56ab6d8f59ee3e96607380630f3b2bfe05afb3928ac5fd552058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a101459a0b32fb41cdcb37657f6bc2edfff1a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a197b226e6f64655f6e616d6573223a5b2248656c6d6574225d7d0aa6020a1a4173736574732f4f7574666974732f486f6f642e70726566616212067072656661621a120a10e7863f2fa497ac0d56cbaf6f9b39c10420012a2d1206736f757263651a2057a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a01320b1042a4e0a1f4173736574732f4f7574666974732f486f6f642e7072656661622e6d6574611207736964656361721a201ce280fde0883470a890de3bf45fdb7bf7f9d40ce2a532cdf05f0e43b92d83422058321a0a120a10087cb0845db6e4174274ff77843e65bc1a0468617264321a0a120a107f761948118dc22169913ea4b93fbb761a0468617264321a0a120a10edff0572ee4c4db597ad71969cf064881a04686172643a177b226e6f64655f6e616d6573223a5b22486f6f64225d7d');
INSERT INTO public.snapshots OVERRIDING SYSTEM VALUE VALUES
	(1, 1, '\xccafd1eca30fe242fd8b9cab55d751f64d7e60e493a9cbcf4be87f1f70e7b90c', '{1,2}', '{1,2}'),
	(2, 1, '\xa3326781b5f9351f61d170e344d345cd409187f389c1f57ffb5de670dc96eb2c', '{3,1}', '{1,2}');
INSERT INTO public.sources VALUES
	(1, 1282, 571, 1, '\x10c656cb7023a3e6da06f96f3551e5a6ffb3c4d903b06c0843450816c8d19c49'),
	(1, 2977, 240, 1, '\x2355f9bdba0dbe59e43f6bc4fa2e9ea19ada15d69596faa03b9d1f1a32111ca5'),
	(1, 0, 481, 1, '\x3daede841819dc61ce6a90bdf9eec16e65c86200c01a7c1a2f173f1024760272'),
	(1, 3459, 619, 1, '\x4ee252dc6c2a3a5609ccb4771552a13e831e3653b6b55d87fe8360d97c26c893'),
	(1, 481, 239, 1, '\x55f76841fb2ab252a4d2d48d08dc6f937cfd3479b9653de2ff08b8d64ee98ba9'),
	(1, 2416, 561, 1, '\x57a2c4f5643259cf7fd2500b51e3dda867e96ee3fcba89d1d0953bd37784a013'),
	(1, 1853, 563, 1, '\xa9510014262ca8566015170322d6e8b482a61c8cf8b43fc25b9c7e97b2717f91'),
	(1, 720, 562, 1, '\xb4f86b66eaafb446d8d1821471d53db3d8d1e22076235b1add1e2400460f0b3b'),
	(1, 3217, 242, 1, '\xfa556ba8118fe488d6cf07ec37baa93983643796836bd1f33ca1475701e33ade'),
	(2, 0, 580, 1, '\x92bb65d8907b54b048f3cea13ed6dfc4346738cb8da9ada4bea90419a7ca2ddd');
INSERT INTO public.tasks OVERRIDING SYSTEM VALUE VALUES
	(6, 1, 6, 1, 240, 811, 0, 0, 1, 0, '2026-12-25 18:25:54.292621+00', '2026-12-25 18:26:09.292621+00', '2026-12-25 18:35:54.292621+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', NULL, NULL),
	(8, 1, 8, 1, 619, 1910, 0, 0, 1, 0, '2026-12-25 18:25:54.292621+00', '2026-12-25 18:26:09.292621+00', '2026-12-25 18:35:54.292621+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', NULL, NULL),
	(7, 1, 7, 1, 242, 805, 0, 0, 1, 0, '2026-12-25 18:25:54.29594+00', '2026-12-25 18:26:09.29594+00', '2026-12-25 18:35:54.29594+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', NULL, NULL),
	(1, 1, 1, 1, 720, 1291, 0, 1, 1, 0, '2026-12-25 18:25:54.310814+00', '2026-12-25 18:26:09.310814+00', '2026-12-25 18:35:54.310814+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', NULL, NULL),
	(11, 1, 8, 1, 619, 1910, 0, 0, 1, 0, '2026-12-25 18:25:54.316975+00', '2026-12-25 18:26:09.316975+00', '2026-12-25 18:35:54.316975+00', NULL, 8, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', 'local-1', NULL),
	(12, 1, 7, 1, 242, 805, 0, 0, 1, 0, '2026-12-25 18:25:54.324191+00', '2026-12-25 18:26:09.324191+00', '2026-12-25 18:35:54.324191+00', NULL, 7, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', 'local-2', NULL),
	(10, 1, 6, 1, 240, 811, 0, 0, 1, 0, '2026-12-25 18:25:54.327348+00', '2026-12-25 18:26:09.327348+00', '2026-12-25 18:35:54.327348+00', NULL, 6, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', 'local-1', NULL),
	(3, 1, 3, 1, 571, 571, 0, 2, 1, 0, '2026-12-25 18:25:54.332381+00', '2026-12-25 18:26:09.332381+00', '2026-12-25 18:35:54.332381+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', NULL, NULL),
	(4, 1, 4, 1, 563, 563, 0, 2, 1, 0, '2026-12-25 18:25:54.332381+00', '2026-12-25 18:26:09.332381+00', '2026-12-25 18:35:54.332381+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', NULL, NULL),
	(2, 1, 2, 1, 562, 562, 0, 2, 1, 0, '2026-12-25 18:25:54.337095+00', '2026-12-25 18:26:09.337095+00', '2026-12-25 18:35:54.337095+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', NULL, NULL),
	(5, 1, 5, 1, 561, 561, 0, 2, 1, 0, '2026-12-25 18:25:54.337095+00', '2026-12-25 18:26:09.337095+00', '2026-12-25 18:35:54.337095+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', NULL, NULL),
	(13, 1, 1, 1, 720, 1291, 0, 1, 1, 0, '2026-12-25 18:25:54.349461+00', '2026-12-25 18:26:09.349461+00', '2026-12-25 18:35:54.349461+00', NULL, 1, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', 'local-1', NULL),
	(20, 1, 2, 1, 562, 562, 0, 2, 1, 0, '2026-12-25 18:25:54.358376+00', '2026-12-25 18:26:09.358376+00', '2026-12-25 18:35:54.358376+00', NULL, 2, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', 'local-2', NULL),
	(21, 1, 5, 1, 561, 561, 0, 2, 1, 0, '2026-12-25 18:25:54.362194+00', '2026-12-25 18:26:09.362194+00', '2026-12-25 18:35:54.362194+00', NULL, 5, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', 'local-2', NULL),
	(18, 1, 3, 1, 571, 571, 0, 2, 1, 0, '2026-12-25 18:25:54.364982+00', '2026-12-25 18:26:09.364982+00', '2026-12-25 18:35:54.364982+00', NULL, 3, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', 'local-1', NULL),
	(19, 1, 4, 1, 563, 563, 0, 2, 1, 0, '2026-12-25 18:25:54.367572+00', '2026-12-25 18:26:09.367572+00', '2026-12-25 18:35:54.367572+00', NULL, 4, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', 'local-1', NULL),
	(22, 1, 9, 2, 580, 580, 0, 2, 1, 0, '2026-12-25 18:25:54.73705+00', '2026-12-25 18:26:09.73705+00', '2026-12-25 18:35:54.73705+00', NULL, NULL, NULL, NULL, 'build', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-2', NULL, NULL),
	(23, 1, 9, 2, 580, 580, 0, 2, 1, 0, '2026-12-25 18:25:54.7689+00', '2026-12-25 18:26:09.7689+00', '2026-12-25 18:35:54.7689+00', NULL, 22, NULL, NULL, 'verify', 'done', DEFAULT, '{zip/1}', NULL, DEFAULT, 'local-1', 'local-2', NULL);
INSERT INTO public.workers VALUES
	('local-2', 1, '{zip/1,pak/1,pck/1,unityfs/1,patch/1,"builder commands from projects","builder commands from projects on linux","builder commands from projects on x86_64","builder commands from projects on linux on x86_64"}', 2, false, '{}', '{}', 0, '-infinity', '2026-12-25 18:26:09.178773+00'),
	('local-1', 1, '{zip/1,pak/1,pck/1,unityfs/1,patch/1,"builder commands from projects","builder commands from projects on linux","builder commands from projects on x86_64","builder commands from projects on linux on x86_64"}', 2, false, '{}', '{}', 0, '-infinity', '2026-12-25 18:26:09.178043+00');
SELECT pg_catalog.setval('public.actions_id_seq', 9, true);
SELECT pg_catalog.setval('public.audit_records_id_seq', 5, true);
SELECT pg_catalog.setval('public.builds_id_seq', 2, true);
SELECT pg_catalog.setval('public.edge_sets_id_seq', 2, true);
SELECT pg_catalog.setval('public.history_tracks_id_seq', 2, true);
SELECT pg_catalog.setval('public.history_versions_id_seq', 9, true);
SELECT pg_catalog.setval('public.holds_id_seq', 2, true);
SELECT pg_catalog.setval('public.launches_id_seq', 1, false);
SELECT pg_catalog.setval('public.layouts_id_seq', 8, true);
SELECT pg_catalog.setval('public.packs_id_seq', 2, true);
SELECT pg_catalog.setval('public.patch_tasks_id_seq', 20, true);
SELECT pg_catalog.setval('public.paths_id_seq', 12, true);
SELECT pg_catalog.setval('public.projects_id_seq', 1, true);
SELECT pg_catalog.setval('public.segments_id_seq', 3, true);
SELECT pg_catalog.setval('public.snapshots_id_seq', 2, true);
SELECT pg_catalog.setval('public.tasks_id_seq', 23, true);
SELECT pg_catalog.setval('public.tokens_id_seq', 1, false);
ALTER TABLE ONLY public._sqlx_migrations
    ADD CONSTRAINT _sqlx_migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.actions
    ADD CONSTRAINT actions_project_id_key_key UNIQUE (project_id, key);
ALTER TABLE ONLY public.audit_records
    ADD CONSTRAINT audit_records_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.build_builders
    ADD CONSTRAINT build_builders_pkey PRIMARY KEY (build_id, builder);
ALTER TABLE ONLY public.build_rows
    ADD CONSTRAINT build_rows_pkey PRIMARY KEY (build_id, "position");
ALTER TABLE ONLY public.builds
    ADD CONSTRAINT builds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_pkey PRIMARY KEY (project_id, digest);
ALTER TABLE ONLY public.edge_sets
    ADD CONSTRAINT edge_sets_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.edge_sets
    ADD CONSTRAINT edge_sets_project_id_digest_key UNIQUE (project_id, digest);
ALTER TABLE ONLY public.edges
    ADD CONSTRAINT edges_pkey PRIMARY KEY (edge_set_id, from_path_id, to_path_id, kind);
ALTER TABLE ONLY public.explanations
    ADD CONSTRAINT explanations_pkey PRIMARY KEY (run_id, slot, file);
ALTER TABLE ONLY public.farm
    ADD CONSTRAINT farm_pkey PRIMARY KEY (singleton);
ALTER TABLE ONLY public.history_builds
    ADD CONSTRAINT history_builds_pkey PRIMARY KEY (track_id, build_id);
ALTER TABLE ONLY public.history_contents
    ADD CONSTRAINT history_contents_pkey PRIMARY KEY (project_id, digest);
ALTER TABLE ONLY public.history_tracks
    ADD CONSTRAINT history_tracks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.history_versions
    ADD CONSTRAINT history_versions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.launches
    ADD CONSTRAINT launches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.layouts
    ADD CONSTRAINT layouts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.layouts
    ADD CONSTRAINT layouts_project_id_digest_key UNIQUE (project_id, digest);
ALTER TABLE ONLY public.offered_builds
    ADD CONSTRAINT offered_builds_pkey PRIMARY KEY (build_id);
ALTER TABLE ONLY public.outputs
    ADD CONSTRAINT outputs_pkey PRIMARY KEY (run_id, slot, file);
ALTER TABLE ONLY public.packs
    ADD CONSTRAINT packs_object_key UNIQUE (object);
ALTER TABLE ONLY public.packs
    ADD CONSTRAINT packs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.patch_tasks
    ADD CONSTRAINT patch_tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.patch_tasks
    ADD CONSTRAINT patch_tasks_project_id_tool_target_base_key UNIQUE (project_id, tool, target, base);
ALTER TABLE ONLY public.paths
    ADD CONSTRAINT paths_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.paths
    ADD CONSTRAINT paths_project_id_hash_key UNIQUE (project_id, hash);
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_pkey PRIMARY KEY (build_id);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_name_key UNIQUE (name);
ALTER TABLE ONLY public.projects
    ADD CONSTRAINT projects_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.releases
    ADD CONSTRAINT releases_pkey PRIMARY KEY (project_id, site, channel, platform, line, sequence);
ALTER TABLE ONLY public.runs
    ADD CONSTRAINT runs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.segment_assets
    ADD CONSTRAINT segment_assets_pkey PRIMARY KEY (segment_id, path_id);
ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_project_id_digest_key UNIQUE (project_id, digest);
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_project_id_digest_key UNIQUE (project_id, digest);
ALTER TABLE ONLY public.sources
    ADD CONSTRAINT sources_pkey PRIMARY KEY (project_id, digest);
ALTER TABLE ONLY public.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.tokens
    ADD CONSTRAINT tokens_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (name);
CREATE INDEX audit_records_action_at_idx ON public.audit_records USING btree (action, at);
CREATE INDEX build_rows_action_id_idx ON public.build_rows USING btree (action_id) WHERE live;
CREATE INDEX build_rows_build_id_idx ON public.build_rows USING btree (build_id) WHERE live;
CREATE INDEX builds_finished_at_idx ON public.builds USING btree (finished_at);
CREATE INDEX builds_project_id_id_idx ON public.builds USING btree (project_id, id);
CREATE INDEX builds_project_id_id_idx1 ON public.builds USING btree (project_id, id) WHERE ((history <> 'recorded'::text) AND (state = ANY (ARRAY['running'::text, 'succeeded'::text])));
CREATE UNIQUE INDEX builds_project_id_idempotency_key_idx ON public.builds USING btree (project_id, idempotency_key) WHERE (idempotency_key IS NOT NULL);
CREATE INDEX builds_project_id_idx ON public.builds USING btree (project_id) WHERE (state = 'running'::text);
CREATE INDEX history_moves_track_id_build_id_idx ON public.history_moves USING btree (track_id, build_id);
CREATE UNIQUE INDEX history_tracks_project_id_lower_branch_idx ON public.history_tracks USING btree (project_id, lower(platform), branch);
CREATE INDEX history_versions_digest_idx ON public.history_versions USING btree (digest) WHERE needs_contents;
CREATE INDEX history_versions_name_idx ON public.history_versions USING hash (name);
CREATE INDEX history_versions_track_id_idx ON public.history_versions USING btree (track_id) WHERE (verdict = 'unstable'::text);
CREATE INDEX history_versions_track_id_until_build_idx ON public.history_versions USING btree (track_id, until_build);
CREATE INDEX history_versions_track_id_until_build_idx1 ON public.history_versions USING btree (track_id, until_build) WHERE needs_contents;
CREATE INDEX launches_build_id_idx ON public.launches USING btree (build_id);
CREATE INDEX launches_project_id_id_idx ON public.launches USING btree (project_id, id);
CREATE INDEX launches_worker_idx ON public.launches USING btree (worker) WHERE (outcome IS NULL);
CREATE INDEX launches_workspace_id_idx ON public.launches USING btree (workspace, id) WHERE (outcome = 'done'::text);
CREATE INDEX offered_builds_project_id_content_idx ON public.offered_builds USING btree (project_id, content);
CREATE INDEX outputs_project_id_digest_idx ON public.outputs USING btree (project_id, digest);
CREATE INDEX outputs_run_id_slot_found_bundle_idx ON public.outputs USING btree (run_id, slot, found_bundle) WHERE (found_bundle IS NOT NULL);
CREATE INDEX patch_tasks_cost_idx ON public.patch_tasks USING btree (cost DESC) WHERE (NOT done);
CREATE INDEX patch_tasks_project_id_digest_idx ON public.patch_tasks USING btree (project_id, digest);
CREATE INDEX patch_tasks_project_id_wanted_until_idx ON public.patch_tasks USING btree (project_id, wanted_until);
CREATE INDEX releases_build_id_idx ON public.releases USING btree (build_id);
CREATE INDEX runs_action_id_idx ON public.runs USING btree (action_id);
CREATE INDEX runs_finished_at_idx ON public.runs USING brin (finished_at) WITH (autosummarize='on');
CREATE INDEX sources_pack_id_idx ON public.sources USING btree (pack_id);
CREATE UNIQUE INDEX tasks_action_id_kind_idx ON public.tasks USING btree (action_id, kind) WHERE live;
CREATE INDEX tasks_build_id_idx ON public.tasks USING btree (build_id) WHERE (by_builder AND live);
CREATE INDEX tasks_project_id_priority_kind_level_path_cost_id_idx ON public.tasks USING btree (project_id, priority DESC, kind, level, path_cost DESC, id) WHERE (state = 'ready'::text);
CREATE INDEX tasks_worker_idx ON public.tasks USING btree (worker) WHERE (state = 'running'::text);
CREATE UNIQUE INDEX tokens_name_idx ON public.tokens USING btree (name) WHERE (revoked_at IS NULL);
ALTER TABLE ONLY public.builds
    ADD CONSTRAINT builds_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.builds
    ADD CONSTRAINT builds_snapshot_id_fkey FOREIGN KEY (snapshot_id) REFERENCES public.snapshots(id);
ALTER TABLE ONLY public.documents
    ADD CONSTRAINT documents_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.edge_sets
    ADD CONSTRAINT edge_sets_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.history_tracks
    ADD CONSTRAINT history_tracks_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.offered_builds
    ADD CONSTRAINT offered_builds_build_id_fkey FOREIGN KEY (build_id) REFERENCES public.builds(id) ON DELETE CASCADE;
ALTER TABLE ONLY public.offered_builds
    ADD CONSTRAINT offered_builds_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.packs
    ADD CONSTRAINT packs_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.patch_tasks
    ADD CONSTRAINT patch_tasks_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.pins
    ADD CONSTRAINT pins_build_id_fkey FOREIGN KEY (build_id) REFERENCES public.builds(id);
ALTER TABLE ONLY public.releases
    ADD CONSTRAINT releases_build_id_fkey FOREIGN KEY (build_id) REFERENCES public.builds(id) ON DELETE SET NULL;
ALTER TABLE ONLY public.releases
    ADD CONSTRAINT releases_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.segments
    ADD CONSTRAINT segments_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
ALTER TABLE ONLY public.snapshots
    ADD CONSTRAINT snapshots_project_id_fkey FOREIGN KEY (project_id) REFERENCES public.projects(id);
