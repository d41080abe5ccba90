//! The service that submitters and readers call.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::{BuildId, Digest};
use bundlefarm_proto::v1::farm_service_server::FarmService;
use bundlefarm_proto::{PAGE_BYTES, v1};
use futures::TryStreamExt;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Messages, Outbox, Reply, answered, streamed};
use crate::error::{FarmError, Result};
use crate::signals::Signal;
use crate::{Farm, builds, database, intake, outputs, queue, sources};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(250);
/// Of one bundle's assets or addresses in one entry: under 4 MiB even at the longest paths.
const CONTENTS_PER_ENTRY: usize = 200;

pub(crate) struct FarmApi {
    pub farm: Arc<Farm>,
}

#[tonic::async_trait]
impl FarmService for FarmApi {
    type SubmitStream = Messages<v1::SubmitResponse>;
    type WatchBuildStream = Messages<v1::WatchBuildResponse>;
    type ListBundlesStream = Messages<v1::ListBundlesResponse>;
    type DownloadStream = Messages<v1::DownloadResponse>;

    async fn submit(
        &self,
        request: Request<Streaming<v1::SubmitRequest>>,
    ) -> Reply<Self::SubmitStream> {
        streamed(&self.farm, |farm, outbox| intake::submit(farm, request.into_inner(), outbox))
    }

    async fn upload_sources(
        &self,
        request: Request<Streaming<v1::UploadSourcesRequest>>,
    ) -> Reply<v1::UploadSourcesResponse> {
        answered(upload_sources(self.farm.clone(), request.into_inner())).await
    }

    async fn get_build(
        &self,
        request: Request<v1::GetBuildRequest>,
    ) -> Reply<v1::GetBuildResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let build = builds::get(&farm.pool, request.get_ref().id.parse()?).await?;
            Ok(v1::GetBuildResponse { build: Some(build) })
        })
        .await
    }

    async fn watch_build(
        &self,
        request: Request<v1::WatchBuildRequest>,
    ) -> Reply<Self::WatchBuildStream> {
        streamed(&self.farm, |farm, outbox| watch_build(farm, request.into_inner(), outbox))
    }

    async fn list_builds(
        &self,
        request: Request<v1::ListBuildsRequest>,
    ) -> Reply<v1::ListBuildsResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let project =
                Some(database::storable(&request.project)).filter(|name| !name.is_empty());
            let limit = if request.limit == 0 { 20 } else { request.limit.min(1000) };
            Ok(v1::ListBuildsResponse {
                builds: builds::list(&farm.pool, None, project.as_deref(), limit).await?,
            })
        })
        .await
    }

    async fn list_bundles(
        &self,
        request: Request<v1::ListBundlesRequest>,
    ) -> Reply<Self::ListBundlesStream> {
        streamed(&self.farm, |farm, outbox| list_bundles(farm, request.into_inner(), outbox))
    }

    async fn cancel_build(
        &self,
        request: Request<v1::CancelBuildRequest>,
    ) -> Reply<v1::CancelBuildResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let id = request.get_ref().id.parse()?;
            let changed = queue::cancel(&farm.pool, id).await?;
            Ok(v1::CancelBuildResponse { build: Some(builds::get(&farm.pool, id).await?), changed })
        })
        .await
    }

    async fn verify_build(
        &self,
        request: Request<v1::VerifyBuildRequest>,
    ) -> Reply<v1::VerifyBuildResponse> {
        let (farm, request) = (self.farm.clone(), request.into_inner());
        answered(async move {
            let bundles = queue::verify(&farm.pool, request.id.parse()?, request.all).await?;
            Ok(v1::VerifyBuildResponse { bundles: bundles as u32 })
        })
        .await
    }

    async fn download(&self, request: Request<v1::DownloadRequest>) -> Reply<Self::DownloadStream> {
        streamed(&self.farm, |farm, outbox| download(farm, request.into_inner(), outbox))
    }
}

async fn upload_sources(
    farm: Arc<Farm>,
    mut requests: Streaming<v1::UploadSourcesRequest>,
) -> Result<v1::UploadSourcesResponse> {
    let mut next = requests.message().await?;
    if let Some(first) = &next {
        let project = database::ensure_project(&farm.pool, &first.project.parse()?).await?;
        let mut receiver = sources::Receiver::new(farm.pool.clone(), farm.store.clone(), project);
        while let Some(request) = next {
            for piece in request.pieces {
                receiver.take(piece).await?;
            }
            next = requests.message().await?;
        }
        receiver.finish().await?;
    }
    Ok(v1::UploadSourcesResponse {})
}

async fn watch_build(
    farm: Arc<Farm>,
    request: v1::WatchBuildRequest,
    outbox: Outbox<v1::WatchBuildResponse>,
) -> Result<()> {
    let id: BuildId = request.id.parse()?;
    let mut settled = farm.signals.subscribe(Signal::BuildSettled);
    loop {
        let started = tokio::time::Instant::now();
        let build = builds::get(&farm.pool, id).await?;
        // Counting a large build's rows should not take the database from its workers.
        let pause = PROGRESS_INTERVAL.max(started.elapsed() * 20);
        let done = build.to_build + build.to_verify == 0;
        outbox.send(v1::WatchBuildResponse { build: Some(build) }).await?;
        if done {
            return Ok(());
        }
        settled.wait(pause).await;
    }
}

async fn list_bundles(
    farm: Arc<Farm>,
    request: v1::ListBundlesRequest,
    outbox: Outbox<v1::ListBundlesResponse>,
) -> Result<()> {
    let id: BuildId = request.build_id.parse()?;
    builds::project_of(&farm.pool, id).await?;
    let mut bundles = std::pin::pin!(builds::bundles(&farm.pool, id, request.with_contents));
    let (mut page, mut bytes) = (Vec::new(), 0);
    while let Some(bundle) = bundles.try_next().await? {
        for entry in entries_of(bundle) {
            bytes += entry.encoded_len();
            page.push(entry);
            if bytes >= PAGE_BYTES {
                outbox.send(v1::ListBundlesResponse { bundles: std::mem::take(&mut page) }).await?;
                bytes = 0;
            }
        }
    }
    outbox.send(v1::ListBundlesResponse { bundles: page }).await
}

/// The bundle itself if it is small, else with its contents spread over further entries.
fn entries_of(mut bundle: v1::Bundle) -> Vec<v1::Bundle> {
    if bundle.encoded_len() <= PAGE_BYTES {
        return vec![bundle];
    }
    let (assets, addresses) =
        (std::mem::take(&mut bundle.assets), std::mem::take(&mut bundle.addresses));
    let more = v1::Bundle { name: bundle.name.clone(), ..Default::default() };
    let assets = assets
        .chunks(CONTENTS_PER_ENTRY)
        .map(|part| v1::Bundle { assets: part.into(), ..more.clone() });
    let addresses = addresses
        .chunks(CONTENTS_PER_ENTRY)
        .map(|part| v1::Bundle { addresses: part.into(), ..more.clone() });
    std::iter::once(bundle).chain(assets).chain(addresses).collect()
}

async fn download(
    farm: Arc<Farm>,
    request: v1::DownloadRequest,
    outbox: Outbox<v1::DownloadResponse>,
) -> Result<()> {
    let digest = Digest::try_from(request.digest.as_slice())?;
    let project = database::find_project(&farm.pool, &request.project.parse()?).await?;
    let project = project.ok_or(FarmError::NoSuchOutput(digest))?;
    let location = outputs::locate(&farm, project, digest).await?;
    let mut content = farm.store.read(location.clone());
    loop {
        match content.try_next().await {
            Ok(None) => return Ok(()),
            Ok(Some(mut data)) => {
                while !data.is_empty() {
                    outbox
                        .send(v1::DownloadResponse {
                            data: data.split_to(data.len().min(PAGE_BYTES)),
                        })
                        .await?;
                }
            }
            Err(error) if error.lost_object().is_some() => {
                tracing::warn!("{error}; rebuilding it");
                outputs::retire(&farm, project, digest, Some(location.object.as_str())).await?;
                return Err(FarmError::OutputLost(digest));
            }
            Err(error) => return Err(error.into()),
        }
    }
}
