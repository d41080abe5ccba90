//! The farm's record of releases.

use bundlefarm_model::{BuildId, Digest, ProjectName};
use bundlefarm_proto::v1::release_service_client::ReleaseServiceClient;
use bundlefarm_proto::{MAX_FARM_MESSAGE_BYTES, Transport, required, v1};
use bundlefarm_release::gate::{FarmRecord, Recorded};
use bundlefarm_release::publish::{History, Standing};
use bundlefarm_release::{Release, Source, Staged, Track};
use tokio::task::block_in_place;

use super::Access;
use crate::client::Client;
use crate::failure::Result;
use crate::output;

/// The farm gets this many each time, which makes up for publishers that were killed.
const LATEST: usize = 100;

impl Client {
    pub fn releases(&self) -> ReleaseServiceClient<Transport> {
        ReleaseServiceClient::new(self.connection().transport())
            .max_decoding_message_size(MAX_FARM_MESSAGE_BYTES)
    }
}

pub fn place(project: &ProjectName, site: &str, track: &Track) -> v1::Track {
    v1::Track {
        project: project.to_string(),
        site: site.to_owned(),
        channel: track.channel.to_string(),
        platform: track.platform.to_string(),
        line: track.line.as_ref().map(ToString::to_string),
    }
}

fn entry(release: &Release) -> v1::Release {
    let Source { branch, revision } = release.source.clone().unwrap_or_default();
    v1::Release {
        sequence: release.sequence,
        version: release.version.to_string(),
        min_app_version: release.min_app_version.clone().map(String::from),
        content: release.content.0.into(),
        published_at: release.published_at,
        build_id: release.build.map(String::from),
        restores: release.restores,
        branch,
        revision,
        notes: release.notes.as_ref().map(ToString::to_string),
        hotfix_onto: release.hotfix.map(|hotfix| hotfix.onto),
        build_content: release.hotfix.map(|hotfix| hotfix.build_content.0.into()),
        standing: None,
        share: release.ended.map(|end| end.share.hundredths()),
    }
}

/// A track as its site has it, with its newest `limit` releases.
pub fn of_site(
    place: v1::Track,
    history: Option<&History>,
    staged: Option<&Staged>,
    limit: usize,
) -> v1::TrackReleases {
    let pointer = history.map(|history| &history.pointer);
    let share = pointer.and_then(|it| it.rollout.as_ref()).map(|it| it.share.hundredths());
    let placed = |(release, standing): (&Release, Standing)| {
        let entry = entry(release);
        let share = if standing == Standing::Rollout { share } else { entry.share };
        v1::Release { standing: Some(standing.to_string()), share, ..entry }
    };
    let state = v1::TrackState {
        serial: pointer.map_or(0, |pointer| pointer.serial),
        keys: pointer.iter().flat_map(|it| &it.keys).map(ToString::to_string).collect(),
        frozen: pointer.and_then(|it| it.frozen.clone()).map(|it| it.reason.unwrap_or_default()),
        removed: false,
        staged: staged.map(|staged| entry(&staged.release)),
    };
    let releases = history.into_iter().flat_map(History::standings).take(limit).map(placed);
    v1::TrackReleases { track: Some(place), releases: releases.collect(), state: Some(state) }
}

pub(super) async fn read(farm: &Client, project: &ProjectName, site: &str) -> Result<FarmRecord> {
    let request =
        v1::ListReleasesRequest { project: Some(project.to_string()), ..Default::default() };
    let mut record = FarmRecord::default();
    for listed in farm.releases().list_releases(request).await?.into_inner().tracks {
        let place = required(listed.track, "track")?;
        if listed.releases.is_empty() {
            continue;
        }
        if super::site::real_name(place.site.as_ref()) != site {
            if !listed.state.is_some_and(|state| state.removed) {
                record.elsewhere.push((place.site, place.channel.parse()?));
            }
        } else {
            let line = place.line.as_deref().map(str::parse).transpose()?;
            let track =
                Track { channel: place.channel.parse()?, platform: place.platform.parse()?, line };
            let releases = listed.releases.into_iter().map(recorded).collect::<Result<_>>()?;
            record.tracks.push((track, releases));
        }
    }
    Ok(record)
}

fn recorded(release: v1::Release) -> Result<Recorded> {
    Ok(Recorded {
        sequence: release.sequence,
        min_app_version: release.min_app_version.as_deref().map(str::parse).transpose()?,
        is_rollback: release.restores.is_some(),
    })
}

/// `build` is given if it is this farm's, and `content` is then the whole build's.
pub(super) async fn begin(
    farm: &Client,
    place: v1::Track,
    build: Option<BuildId>,
    content: Digest,
) -> Result<()> {
    let (track, build_id) = (Some(place), build.map(String::from));
    let request = v1::BeginReleaseRequest { track, build_id, content: content.0.into() };
    farm.releases().begin_release(request).await?;
    Ok(())
}

/// Tells the farm how a track stands on its site.
pub(super) async fn report(
    farm: Option<&Client>,
    access: &Access,
    project: &ProjectName,
    track: &Track,
) {
    let read = || {
        let history = access.publisher().history(track)?;
        // One that another key signed is not ours to report.
        let staged = access.publisher().staged(track).ok().flatten();
        Ok(of_site(
            place(project, &access.site.name, track),
            history.as_ref(),
            staged.as_ref(),
            LATEST,
        ))
    };
    send(farm, access, read).await;
}

pub(super) async fn report_removal(farm: Option<&Client>, access: &Access, last: &History) {
    let place = place(&last.pointer.project, &access.site.name, &last.pointer.track);
    let mut track = of_site(place, Some(last), None, LATEST);
    track.state = track.state.map(|state| v1::TrackState { removed: true, frozen: None, ..state });
    send(farm, access, || Ok(track)).await;
}

/// It only warns, since an exit code that invites a retry would turn one rollback into two.
async fn send(
    farm: Option<&Client>,
    access: &Access,
    read: impl FnOnce() -> Result<v1::TrackReleases>,
) {
    let Some(farm) = farm.filter(|_| !access.dry_run) else { return };
    let sent = async {
        let v1::TrackReleases { track, releases, state } = block_in_place(read)?;
        let site_alias = access.site.alias.clone();
        farm.releases()
            .record_releases(v1::RecordReleasesRequest { track, releases, state, site_alias })
            .await?;
        Ok::<_, crate::failure::Failure>(())
    };
    if let Err(failure) = sent.await {
        output::remark(format_args!(
            "warning: the site is changed, but the farm will learn of it only with the track's next change: {failure}"
        ));
    }
}
