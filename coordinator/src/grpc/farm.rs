//! The service that submitters and readers call.

use std::sync::Arc;
use std::time::Duration;

use bundlefarm_model::Digest;
use bundlefarm_proto::v1::farm_service_server::FarmService;
use bundlefarm_proto::{PAGE_BYTES, v1};
use futures::TryStreamExt;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Messages, Outbox, Reply, answered, streamed};
use crate::access::Caller;
use crate::error::{FarmError, Result};
use crate::report_error::ReportError;
use crate::signals::Signal;
use crate::{Farm, builds, bundles, database, history, intake, outputs, queue, sources};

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
    type GetSnapshotStream = Messages<v1::GetSnapshotResponse>;
    type DownloadStream = Messages<v1::DownloadResponse>;

    async fn submit(
        &self,
        request: Request<Streaming<v1::SubmitRequest>>,
    ) -> Reply<Self::SubmitStream> {
        let caller = Caller::of(&request);
        streamed(&self.farm, |farm, outbox| {
            intake::submit(farm, caller, request.into_inner(), outbox)
        })
    }

    async fn upload_sources(
        &self,
        request: Request<Streaming<v1::UploadSourcesRequest>>,
    ) -> Reply<v1::UploadSourcesResponse> {
        answered(upload_sources(self.farm.clone(), Caller::of(&request), request.into_inner()))
            .await
    }

    async fn get_build(
        &self,
        request: Request<v1::GetBuildRequest>,
    ) -> Reply<v1::GetBuildResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let (id, _) = Caller::of(&request).build(&farm.pool, &request.get_ref().id).await?;
            let build = builds::get(&farm.pool, id).await?;
            Ok(v1::GetBuildResponse { build: Some(build) })
        })
        .await
    }

    async fn watch_build(
        &self,
        request: Request<v1::WatchBuildRequest>,
    ) -> Reply<Self::WatchBuildStream> {
        streamed(&self.farm, |farm, outbox| {
            watch_build(farm, Caller::of(&request), request.into_inner(), outbox)
        })
    }

    async fn list_builds(
        &self,
        request: Request<v1::ListBuildsRequest>,
    ) -> Reply<v1::ListBuildsResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let projects = caller.filter(&request.project)?;
            let limit = if request.limit == 0 { 20 } else { request.limit.min(1000) };
            Ok(v1::ListBuildsResponse {
                builds: builds::list(&farm.pool, None, projects.as_deref(), limit).await?,
            })
        })
        .await
    }

    async fn list_bundles(
        &self,
        request: Request<v1::ListBundlesRequest>,
    ) -> Reply<Self::ListBundlesStream> {
        streamed(&self.farm, |farm, outbox| {
            list_bundles(farm, Caller::of(&request), request.into_inner(), outbox)
        })
    }

    async fn cancel_build(
        &self,
        request: Request<v1::CancelBuildRequest>,
    ) -> Reply<v1::CancelBuildResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let (id, _) = Caller::of(&request).build(&farm.pool, &request.get_ref().id).await?;
            let changed = queue::cancel(&farm.pool, id).await?;
            Ok(v1::CancelBuildResponse { build: Some(builds::get(&farm.pool, id).await?), changed })
        })
        .await
    }

    async fn verify_build(
        &self,
        request: Request<v1::VerifyBuildRequest>,
    ) -> Reply<v1::VerifyBuildResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (id, project) = caller.build(&farm.pool, &request.id).await?;
            if builds::get(&farm.pool, id).await?.imported {
                return Err(ReportError::Imported(id).into());
            }
            let bundles = queue::verify(&farm.pool, id, request.all).await?;
            history::expect_new_verdicts(&farm.pool, project, id).await?;
            Ok(v1::VerifyBuildResponse { bundles: bundles as u32 })
        })
        .await
    }

    async fn get_snapshot(
        &self,
        request: Request<v1::GetSnapshotRequest>,
    ) -> Reply<Self::GetSnapshotStream> {
        let caller = Caller::of(&request);
        streamed(&self.farm, |farm, outbox| async move {
            let (build, _) = caller.build(&farm.pool, &request.get_ref().build_id).await?;
            intake::send_snapshot(&farm.pool, build, outbox).await
        })
    }

    async fn download(&self, request: Request<v1::DownloadRequest>) -> Reply<Self::DownloadStream> {
        streamed(&self.farm, |farm, outbox| {
            download(farm, Caller::of(&request), request.into_inner(), outbox)
        })
    }
}

async fn upload_sources(
    farm: Arc<Farm>,
    caller: Caller,
    mut requests: Streaming<v1::UploadSourcesRequest>,
) -> Result<v1::UploadSourcesResponse> {
    let mut next = requests.message().await?;
    if let Some(first) = &next {
        let project =
            database::ensure_project(&farm.pool, &caller.project(&first.project)?).await?;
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
    caller: Caller,
    request: v1::WatchBuildRequest,
    outbox: Outbox<v1::WatchBuildResponse>,
) -> Result<()> {
    let (id, _) = caller.build(&farm.pool, &request.id).await?;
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
    caller: Caller,
    request: v1::ListBundlesRequest,
    outbox: Outbox<v1::ListBundlesResponse>,
) -> Result<()> {
    let (id, _) = caller.build(&farm.pool, &request.build_id).await?;
    let page_of = |bundles| v1::ListBundlesResponse { bundles, other_files: Vec::new() };
    let (mut page, mut bytes) = (Vec::new(), 0);
    for bundle in bundles::list(&farm.pool, id, request.with_contents).await? {
        for entry in entries_of(bundle) {
            bytes += entry.encoded_len();
            page.push(entry);
            if bytes >= PAGE_BYTES {
                outbox.send(page_of(std::mem::take(&mut page))).await?;
                bytes = 0;
            }
        }
    }
    outbox.send(page_of(page)).await?;
    if request.with_contents {
        for files in bundles::other_files(&farm.pool, id).await?.chunks(CONTENTS_PER_ENTRY) {
            outbox
                .send(v1::ListBundlesResponse { bundles: Vec::new(), other_files: files.into() })
                .await?;
        }
    }
    Ok(())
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
    caller: Caller,
    request: v1::DownloadRequest,
    outbox: Outbox<v1::DownloadResponse>,
) -> Result<()> {
    let project = database::find_project(&farm.pool, &caller.project(&request.project)?).await?;
    let digest = Digest::try_from(request.digest.as_slice())?;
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
