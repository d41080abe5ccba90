//! The record of what was published where.

pub(crate) mod assessment;

use bundlefarm_model::{BuildId, Digest, Platform, ProjectName};
use bundlefarm_proto::{required, v1};
use bundlefarm_release::{AppLine, AppVersion, Channel, Version};
use serde_json::json;
use sqlx::{FromRow, PgPool};

use crate::access::Caller;
use crate::audit;
use crate::database::{self, Lock, column, signed};
use crate::error::{FarmError, Result};

const MAX_SITE_BYTES: usize = 1024;
/// The last second of the year 9999.
const MAX_SECONDS: u64 = 253_402_300_799;

#[derive(serde::Serialize)]
struct Track {
    #[serde(skip)]
    project: ProjectName,
    site: String,
    channel: Channel,
    platform: Platform,
    line: Option<AppLine>,
}

impl Track {
    fn parse(caller: &Caller, track: Option<v1::Track>) -> Result<Self> {
        let track = required(track, "track")?;
        let project = caller.project(&track.project)?;
        if track.site.len() > MAX_SITE_BYTES {
            return Err(FarmError::TooLarge {
                what: "bytes in a site's name",
                limit: MAX_SITE_BYTES,
            });
        }
        Ok(Self {
            project,
            site: database::storable(&track.site),
            channel: track.channel.parse()?,
            platform: track.platform.parse()?,
            line: track.line.as_deref().map(str::parse).transpose()?,
        })
    }
}

pub(crate) async fn begin(
    pool: &PgPool,
    caller: &Caller,
    request: v1::BeginReleaseRequest,
) -> Result<()> {
    let track = Track::parse(caller, request.track)?;
    let build = request.build_id.as_deref().map(str::parse::<BuildId>).transpose()?;
    let content = Digest::try_from(&request.content[..])?;
    let project = database::ensure_project(pool, &track.project).await?;
    let mut transaction = database::lock(pool, Lock::Queue, project).await?;
    if let Some(build) = build {
        crate::collect::refuse_collected(&mut transaction, build).await?;
        let offered = sqlx::query(
            "INSERT INTO offered_builds (build_id, project_id, content)
             SELECT id, project_id, $3 FROM builds WHERE id = $1 AND project_id = $2
             ON CONFLICT (build_id) DO UPDATE SET content = excluded.content, offered_at = now()",
        );
        let offered = offered.bind(build.0).bind(project.0).bind(content.0);
        if offered.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(FarmError::NoSuchBuild(build));
        }
    }
    // A publisher that is killed once its release is live leaves only this.
    let detail = json!({ "track": track, "build": build, "content": content });
    audit::record(&mut transaction, caller, "publish.begin", Some(project), detail).await?;
    Ok(transaction.commit().await?)
}

pub(crate) async fn find_build(
    pool: &PgPool,
    caller: &Caller,
    request: v1::FindBuildRequest,
) -> Result<Option<BuildId>> {
    let track = Track::parse(caller, request.track)?;
    let named = request.build_id.as_deref().map(str::parse::<BuildId>).transpose()?;
    let found = sqlx::query_scalar(
        "SELECT o.build_id FROM offered_builds o JOIN builds b ON b.id = o.build_id
         WHERE o.project_id = (SELECT id FROM projects WHERE name = $1)
             AND o.content = $2 AND lower(b.platform) = lower($3)
         ORDER BY o.build_id IS DISTINCT FROM $4, o.build_id DESC LIMIT 1",
    )
    .bind(track.project.as_str())
    .bind(Digest::try_from(&request.content[..])?.0)
    .bind(track.platform.as_str())
    .bind(named.map(|build| build.0));
    Ok(found.fetch_optional(pool).await?.map(BuildId))
}

#[derive(FromRow)]
struct Row {
    sequence: i64,
    version: String,
    min_app_version: Option<String>,
    content: [u8; 32],
    published_at: i64,
    build_id: Option<i64>,
    restores: Option<i64>,
}

impl TryFrom<v1::Release> for Row {
    type Error = FarmError;

    fn try_from(release: v1::Release) -> Result<Self> {
        let app = release.min_app_version.as_deref().map(str::parse::<AppVersion>).transpose()?;
        let build = release.build_id.as_deref().map(str::parse::<BuildId>).transpose()?;
        Ok(Self {
            sequence: signed(release.sequence),
            version: release.version.parse::<Version>()?.to_string(),
            min_app_version: app.map(String::from),
            content: Digest::try_from(&release.content[..])?.0,
            published_at: signed(release.published_at.min(MAX_SECONDS)),
            build_id: build.map(|build| build.0),
            restores: release.restores.map(signed),
        })
    }
}

impl From<Row> for v1::Release {
    fn from(row: Row) -> Self {
        Self {
            sequence: row.sequence as u64,
            version: row.version,
            min_app_version: row.min_app_version,
            content: row.content.into(),
            published_at: row.published_at as u64,
            build_id: row.build_id.map(|id| id.to_string()),
            restores: row.restores.map(|sequence| sequence as u64),
        }
    }
}

pub(crate) async fn record(
    pool: &PgPool,
    caller: &Caller,
    request: v1::RecordReleasesRequest,
) -> Result<()> {
    let track = Track::parse(caller, request.track)?;
    let rows: Vec<Row> = request.releases.into_iter().map(Row::try_from).collect::<Result<_>>()?;
    let project = database::ensure_project(pool, &track.project).await?;
    let mut transaction = database::lock(pool, Lock::Queue, project).await?;
    // What is on record stays, since players may have it whatever became of the site.
    // A release's build is the one that it names, if that is this farm's; else any that is equal.
    let mut added: Vec<i64> = sqlx::query_scalar(
        "INSERT INTO releases (project_id, site, channel, platform, line, sequence, content, version,
             min_app_version, published_at, restores, build_id)
         SELECT $1, $2, $3, $4, $5, sequence, content, version, app, to_timestamp(seconds), restores,
             (SELECT o.build_id FROM offered_builds o JOIN builds b ON b.id = o.build_id
              WHERE o.project_id = $1 AND o.content = sent.content AND lower(b.platform) = lower($4)
              ORDER BY o.build_id IS DISTINCT FROM sent.build, o.build_id DESC LIMIT 1)
         FROM unnest($6::int8[], $7::bytea[], $8::text[], $9::text[], $10::int8[], $11::int8[], $12::int8[])
             AS sent (sequence, content, version, app, seconds, restores, build)
         ON CONFLICT DO NOTHING RETURNING sequence",
    )
    .bind(project.0)
    .bind(&track.site)
    .bind(track.channel.as_str())
    .bind(track.platform.as_str())
    .bind(track.line.as_ref().map_or("", AppLine::as_str))
    .bind(column(&rows, |row| row.sequence))
    .bind(column(&rows, |row| row.content))
    .bind(column(&rows, |row| row.version.as_str()))
    .bind(column(&rows, |row| row.min_app_version.as_deref()))
    .bind(column(&rows, |row| row.published_at))
    .bind(column(&rows, |row| row.restores))
    .bind(column(&rows, |row| row.build_id))
    .fetch_all(&mut *transaction)
    .await?;
    if let Some(live) = rows.first().filter(|_| !added.is_empty()) {
        let Row { sequence, version, build_id, restores, .. } = live;
        added.retain(|other| other != sequence);
        let detail = json!({
            "track": track,
            "sequence": sequence,
            "version": version,
            "build": build_id.map(BuildId),
            "restores": restores,
            "recorded_late": added,
        });
        audit::record(&mut transaction, caller, "publish", Some(project), detail).await?;
    }
    Ok(transaction.commit().await?)
}

#[derive(FromRow)]
struct Listed {
    project: String,
    site: String,
    channel: String,
    platform: String,
    line: Option<String>,
    #[sqlx(flatten)]
    release: Row,
}

pub(crate) async fn list(
    pool: &PgPool,
    caller: &Caller,
    request: v1::ListReleasesRequest,
) -> Result<Vec<v1::TrackReleases>> {
    request.project.as_deref().map(|name| caller.project(name)).transpose()?;
    let rows: Vec<Listed> = sqlx::query_as(
        "SELECT project, site, channel, platform, nullif(line, '') AS line, sequence, version,
             min_app_version, decode(content, 'hex') AS content, build_id, restores,
             extract(epoch FROM published_at)::int8 AS published_at
         FROM channel_releases r
         WHERE ($1::text IS NULL OR project = $1) AND ($2::text IS NULL OR lower(channel) = lower($2))
             AND ($3::text IS NULL OR lower(platform) = lower($3)) AND age < $4
             AND ($5::text[] IS NULL OR project = ANY($5))
         ORDER BY project, site, channel, platform, r.line, age",
    )
    .bind(request.project.as_deref().map(database::storable))
    .bind(request.channel.as_deref().map(database::storable))
    .bind(request.platform.as_deref().map(database::storable))
    .bind(i64::from(if request.limit == 0 { 20 } else { request.limit.min(1000) }))
    .bind(caller.projects())
    .fetch_all(pool)
    .await?;
    let mut tracks: Vec<v1::TrackReleases> = Vec::new();
    for Listed { project, site, channel, platform, line, release } in rows {
        let track = Some(v1::Track { project, site, channel, platform, line });
        match tracks.last_mut().filter(|last| last.track == track) {
            Some(last) => last.releases.push(release.into()),
            None => tracks.push(v1::TrackReleases { track, releases: vec![release.into()] }),
        }
    }
    Ok(tracks)
}
