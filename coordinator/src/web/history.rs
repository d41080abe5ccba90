//! A track's history, laid out build by build.

use std::collections::HashMap;

use bundlefarm_model::Verdict;
use serde::Serialize;
use sqlx::{FromRow, PgPool};
use utoipa::ToSchema;

use crate::database::{column, storable};
use crate::error::Result;

/// The builds of one project, platform and branch.
#[derive(Clone, FromRow, Serialize, ToSchema)]
pub(super) struct HistoryTrack {
    #[serde(skip)]
    pub id: i64,
    #[serde(skip)]
    pub project_id: i64,
    pub project: String,
    pub platform: String,
    /// Empty for builds that named none.
    pub branch: String,
}

#[derive(FromRow, Serialize, ToSchema)]
pub(super) struct PastBuild {
    #[serde(skip)]
    number: i64,
    pub id: String,
    pub revision: Option<String>,
    pub created_at: String,
    /// Otherwise only its history is left.
    pub is_kept: bool,
    /// Of the bundles asked about, those that a partial build had.
    #[serde(skip)]
    selection: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Cell {
    Absent,
    Unchanged,
    Changed,
    Unstable,
}

#[derive(Default, Serialize, ToSchema)]
pub(super) struct HeatMap {
    /// Oldest first.
    pub builds: Vec<PastBuild>,
    pub rows: Vec<HeatRow>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct HeatRow {
    pub bundle: String,
    /// One for each build.
    pub cells: Vec<Cell>,
}

/// A bundle's bytes and verdict, from one build on.
#[derive(FromRow, Serialize, ToSchema)]
pub(super) struct BundleVersion {
    pub build: String,
    pub is_kept: bool,
    pub revision: Option<String>,
    pub created_at: String,
    pub size: i64,
    pub verdict: String,
    /// Its bytes differ from those before.
    pub changed: bool,
    /// And did so though its inputs were the same.
    pub without_input: bool,
    pub wasted_bytes: i64,
    pub edited_assets: Vec<String>,
}

impl HistoryTrack {
    /// The most recently built first, except that one with `branch` comes before all others.
    pub async fn list(
        pool: &PgPool,
        projects: Option<&[String]>,
        platform: Option<&str>,
        branch: Option<&str>,
    ) -> Result<Vec<Self>> {
        let tracks = sqlx::query_as(
            "SELECT t.id, t.project_id, p.name AS project, platform, branch
             FROM history_tracks t JOIN projects p ON p.id = t.project_id
             WHERE ($1::text[] IS NULL OR p.name = ANY($1)) AND ($2::text IS NULL OR lower(platform) = lower($2))
             ORDER BY branch = $3 DESC, (SELECT max(build_id) FROM history_builds WHERE track_id = t.id) DESC NULLS LAST
             LIMIT 200",
        );
        let tracks = tracks.bind(projects).bind(platform.map(storable)).bind(branch.map(storable));
        Ok(tracks.fetch_all(pool).await?)
    }

    pub async fn heat_map(&self, pool: &PgPool, bundles: &[&str], last: u32) -> Result<HeatMap> {
        let mut builds: Vec<PastBuild> = sqlx::query_as(
            "SELECT build_id AS number, build_id::text AS id, revision, rfc3339(created_at) AS created_at,
                 EXISTS (SELECT FROM builds WHERE id = build_id) AS is_kept,
                 CASE WHEN selection IS NOT NULL THEN ARRAY(SELECT unnest(selection) INTERSECT SELECT unnest($2::text[])) END AS selection
             FROM history_builds WHERE track_id = $1 ORDER BY build_id DESC LIMIT $3",
        )
        .bind(self.id)
        .bind(bundles)
        .bind(i64::from(last))
        .fetch_all(pool)
        .await?;
        builds.reverse();
        let versions: Vec<(String, i64, Option<i64>, bool, String)> = sqlx::query_as(
            "SELECT name, build_id, until_build, changed, verdict FROM history_versions
             WHERE track_id = $1 AND name = ANY($2) AND (until_build IS NULL OR until_build > $3)",
        )
        .bind(self.id)
        .bind(bundles)
        .bind(builds.first().map(|build| build.number))
        .fetch_all(pool)
        .await?;

        let blank = || vec![Cell::Absent; builds.len()];
        let mut cells = HashMap::<String, Vec<Cell>>::new();
        for (name, from, until, changed, verdict) in versions {
            for (cell, build) in
                cells.entry(name.clone()).or_insert_with(blank).iter_mut().zip(&builds)
            {
                let holds = (from..until.unwrap_or(i64::MAX)).contains(&build.number);
                if holds && build.selection.as_ref().is_none_or(|names| names.contains(&name)) {
                    *cell = match (
                        verdict == Verdict::Unstable.as_str(),
                        changed && build.number == from,
                    ) {
                        (true, _) => Cell::Unstable,
                        (false, true) => Cell::Changed,
                        (false, false) => Cell::Unchanged,
                    };
                }
            }
        }
        let rows = column(bundles, |&name| HeatRow {
            bundle: name.to_owned(),
            cells: cells.get(name).cloned().unwrap_or_else(blank),
        });
        Ok(HeatMap { builds, rows })
    }

    /// The newest 50, newest first.
    pub async fn versions(&self, pool: &PgPool, bundle: &str) -> Result<Vec<BundleVersion>> {
        let versions = sqlx::query_as(
            "SELECT build_id::text AS build, EXISTS (SELECT FROM builds WHERE id = build_id) AS is_kept,
                 revision, rfc3339(created_at) AS created_at, size, verdict, changed,
                 unprovoked AS without_input, wasted_bytes, edited AS edited_assets
             FROM history_versions JOIN history_builds USING (track_id, build_id)
             WHERE track_id = $1 AND name = $2 ORDER BY build_id DESC LIMIT 50",
        );
        Ok(versions.bind(self.id).bind(bundle).fetch_all(pool).await?)
    }
}
