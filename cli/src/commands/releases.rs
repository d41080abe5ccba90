use std::time::{Duration, UNIX_EPOCH};

use bundlefarm_model::{Platform, ProjectName};
use bundlefarm_proto::v1;
use bundlefarm_release::publish::History;
use bundlefarm_release::{Channel, Track};
use serde::Serialize;
use serde_json::json;
use tokio::task::block_in_place;

use super::Global;
use crate::failure::{Exit, Result};
use crate::output;
use crate::release::{NamedSite, record};

/// The last second that RFC 3339 can write.
const MAX_SECONDS: u64 = 253_402_300_799;

/// List releases, newest first
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Read this site itself, and not the farm's record: a folder or a bucket's URL
    #[arg(long, visible_alias = "to", value_name = "URL|DIR")]
    site: Option<String>,
    /// Only this project's
    #[arg(long, value_name = "NAME")]
    project: Option<ProjectName>,
    /// Only this channel's
    #[arg(long)]
    channel: Option<Channel>,
    /// Only this platform's
    #[arg(long)]
    platform: Option<Platform>,
    /// How many of each channel, platform and line
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=1000))]
    limit: u32,
}

#[derive(Serialize)]
struct Line {
    project: String,
    site: String,
    channel: String,
    platform: String,
    line: Option<String>,
    sequence: u64,
    version: String,
    live: bool,
    min_app_version: Option<String>,
    build: Option<String>,
    restores: Option<u64>,
    published_at: String,
}

impl Args {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let tracks = match &self.site {
            Some(site) => block_in_place(|| self.of_site(&NamedSite::open(site)?))?,
            None => self.of_farm(global).await?,
        };
        let lines: Vec<Line> = tracks.into_iter().flat_map(lines).collect();
        if global.json {
            output::print_json(&json!({ "releases": lines }))?;
        } else if lines.is_empty() {
            output::remark("No releases. `bundlefarm publish` makes one.");
        } else {
            let header = [
                "project",
                "channel",
                "platform",
                "release",
                "version",
                "build",
                "min app",
                "published",
                "note",
                "site",
            ];
            let rows: Vec<_> = lines.into_iter().map(row).collect();
            output::print(|out| output::write_table(out, &header, &rows))?;
        }
        Ok(Exit::Done)
    }

    async fn of_farm(&self, global: &Global) -> Result<Vec<v1::TrackReleases>> {
        let request = v1::ListReleasesRequest {
            project: self.project.as_ref().map(ToString::to_string),
            channel: self.channel.as_ref().map(ToString::to_string),
            platform: self.platform.as_ref().map(ToString::to_string),
            limit: self.limit,
        };
        let client = global.farm.connect().await?;
        Ok(client.releases().list_releases(request).await?.into_inner().tracks)
    }

    fn of_site(&self, site: &NamedSite) -> Result<Vec<v1::TrackReleases>> {
        let wanted = |track: &&Track| {
            let (channel, platform) = (track.channel.as_str(), track.platform.as_str());
            self.channel.as_ref().is_none_or(|it| it.as_str().eq_ignore_ascii_case(channel))
                && self
                    .platform
                    .as_ref()
                    .is_none_or(|it| it.as_str().eq_ignore_ascii_case(platform))
        };
        let mut tracks = Vec::new();
        for track in History::tracks(&**site)?.iter().filter(wanted) {
            if let Some(History { pointer, releases, .. }) = History::read(&**site, track, None)?
                && self.project.as_ref().is_none_or(|project| *project == pointer.project)
            {
                tracks.push(v1::TrackReleases {
                    track: Some(record::place(&pointer.project, &site.name, track)),
                    releases: releases
                        .iter()
                        .take(self.limit as usize)
                        .map(record::entry)
                        .collect(),
                });
            }
        }
        Ok(tracks)
    }
}

fn lines(v1::TrackReleases { track, releases }: v1::TrackReleases) -> impl Iterator<Item = Line> {
    releases.into_iter().enumerate().map(move |(age, release)| {
        let v1::Track { project, site, channel, platform, line } =
            track.clone().unwrap_or_default();
        let time = UNIX_EPOCH + Duration::from_secs(release.published_at.min(MAX_SECONDS));
        Line {
            project,
            site,
            channel,
            platform,
            line,
            sequence: release.sequence,
            version: release.version,
            live: age == 0,
            min_app_version: release.min_app_version,
            build: release.build_id,
            restores: release.restores,
            published_at: humantime::format_rfc3339_seconds(time).to_string(),
        }
    })
}

fn row(release: Line) -> Vec<String> {
    let notes = [
        release.live.then(|| "live".to_owned()),
        release.restores.map(|it| format!("restores {it}")),
    ];
    vec![
        release.project,
        release.channel,
        release.platform + &release.line.map(|line| format!("@{line}")).unwrap_or_default(),
        release.sequence.to_string(),
        release.version,
        release.build.unwrap_or_default(),
        release.min_app_version.unwrap_or_default(),
        release.published_at,
        notes.into_iter().flatten().collect::<Vec<_>>().join(", "),
        release.site,
    ]
}
