//! The farm's record of releases.

use bundlefarm_model::ProjectName;
use bundlefarm_proto::v1::release_service_client::ReleaseServiceClient;
use bundlefarm_proto::{MAX_FARM_MESSAGE_BYTES, Transport, required, v1};
use bundlefarm_release::gate::{FarmRecord, Recorded};
use bundlefarm_release::publish::Draft;
use bundlefarm_release::{Release, Track};

use crate::client::Client;
use crate::failure::Result;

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

pub fn entry(release: &Release) -> v1::Release {
    v1::Release {
        sequence: release.sequence,
        version: release.version.to_string(),
        min_app_version: release.min_app_version.clone().map(String::from),
        content: release.content.0.into(),
        published_at: release.published_at,
        build_id: release.build.map(String::from),
        restores: release.restores,
    }
}

pub(super) async fn read(farm: &Client, project: &ProjectName, site: &str) -> Result<FarmRecord> {
    let request =
        v1::ListReleasesRequest { project: Some(project.to_string()), ..Default::default() };
    let mut record = FarmRecord::default();
    for listed in farm.releases().list_releases(request).await?.into_inner().tracks {
        let place = required(listed.track, "track")?;
        if place.site == site {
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

pub(super) async fn begin(
    farm: &Client,
    place: &v1::Track,
    draft: &Draft,
    own_build: bool,
) -> Result<()> {
    let request = v1::BeginReleaseRequest {
        track: Some(place.clone()),
        build_id: draft.build.filter(|_| own_build).map(String::from),
        content: draft.manifest.content()?.0.into(),
    };
    farm.releases().begin_release(request).await?;
    Ok(())
}

pub(super) async fn finish(farm: &Client, place: v1::Track, releases: &[Release]) -> Result<()> {
    let releases = releases.iter().take(LATEST).map(entry).collect();
    let request = v1::RecordReleasesRequest { track: Some(place), releases };
    farm.releases().record_releases(request).await?;
    Ok(())
}
