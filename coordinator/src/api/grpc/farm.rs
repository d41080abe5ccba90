//! The service that submitters and readers call.

use std::sync::Arc;

use bundlefarm_model::Digest;
use bundlefarm_proto::v1::farm_service_server::FarmService;
use bundlefarm_proto::{PAGE_BYTES, v1};
use bytes::Bytes;
use prost::Message;
use tonic::{Request, Streaming};

use super::{Messages, Outbox, Reply, answered, streamed, submit};
use crate::domain::access::Caller;
use crate::domain::builds::Build;
use crate::domain::error::{FarmError, Result};
use crate::service::access::allow_build;
use crate::service::{Farm, builds, intake, outputs, progress, queue};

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
    type DownloadManyStream = Messages<v1::DownloadManyResponse>;
    type GetInventoryStream = Messages<v1::GetInventoryResponse>;

    async fn submit(
        &self,
        request: Request<Streaming<v1::SubmitRequest>>,
    ) -> Reply<Self::SubmitStream> {
        let caller = Caller::of(&request);
        streamed(&self.farm, |farm, outbox| {
            submit::submit(farm, caller, request.into_inner(), outbox)
        })
    }

    async fn upload_sources(
        &self,
        request: Request<Streaming<v1::UploadSourcesRequest>>,
    ) -> Reply<v1::UploadSourcesResponse> {
        answered(submit::upload_sources(
            self.farm.clone(),
            Caller::of(&request),
            request.into_inner(),
        ))
        .await
    }

    async fn get_build(
        &self,
        request: Request<v1::GetBuildRequest>,
    ) -> Reply<v1::GetBuildResponse> {
        let farm = self.farm.clone();
        answered(async move {
            let (id, _) = allow_build(&farm, &Caller::of(&request), &request.get_ref().id).await?;
            let build = builds::get(&farm, id).await?.into();
            Ok(v1::GetBuildResponse { build: Some(build) })
        })
        .await
    }

    async fn watch_build(
        &self,
        request: Request<v1::WatchBuildRequest>,
    ) -> Reply<Self::WatchBuildStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let (id, _) = allow_build(&farm, &Caller::of(&request), &request.get_ref().id).await?;
            let report =
                |build: Build| outbox.send(v1::WatchBuildResponse { build: Some(build.into()) });
            progress::watch(&farm, id, report).await
        })
    }

    async fn list_builds(
        &self,
        request: Request<v1::ListBuildsRequest>,
    ) -> Reply<v1::ListBuildsResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let filter = crate::domain::builds::BuildFilter {
                projects: caller.filter(&request.project)?,
                platform: request.platform,
                branch: bundlefarm_model::Branch::as_typed(&request.branch.unwrap_or_default())?,
                ..Default::default()
            };
            let limit = if request.limit == 0 { 20 } else { request.limit.min(1000) };
            let builds = builds::list(&farm, &filter, limit).await?;
            Ok(v1::ListBuildsResponse { builds: builds.into_iter().map(Into::into).collect() })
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
            let (id, _) = allow_build(&farm, &Caller::of(&request), &request.get_ref().id).await?;
            let changed = queue::cancel(&farm, id).await?;
            let build = Some(builds::get(&farm, id).await?.into());
            Ok(v1::CancelBuildResponse { build, changed })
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
            let (id, project) = allow_build(&farm, &caller, &request.id).await?;
            let bundles = progress::verify(&farm, project, id, request.all).await?;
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
            let (build, _) = allow_build(&farm, &caller, &request.get_ref().build_id).await?;
            intake::send_snapshot(&farm, build, |body| send_segment(&outbox, body)).await
        })
    }

    async fn download(&self, request: Request<v1::DownloadRequest>) -> Reply<Self::DownloadStream> {
        streamed(&self.farm, |farm, outbox| async move {
            let project = Caller::of(&request).project(&request.get_ref().project)?;
            let digest = Digest::try_from(request.get_ref().digest.as_slice())?;
            let send = |data| send_content(&outbox, data, |data| v1::DownloadResponse { data });
            outputs::download(&farm, &project, digest, send).await
        })
    }

    async fn download_many(
        &self,
        request: Request<v1::DownloadManyRequest>,
    ) -> Reply<Self::DownloadManyStream> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        streamed(&self.farm, |farm, outbox| async move {
            let project = caller.project(&request.project)?;
            let digests = v1::Digests { digests: request.digests }.parse()?;
            let send = |position, data| {
                send_content(&outbox, data, move |data| v1::DownloadManyResponse {
                    position: position as u32,
                    data,
                })
            };
            outputs::download_many(&farm, &project, &digests, send).await
        })
    }

    async fn keep_inventory(
        &self,
        request: Request<v1::KeepInventoryRequest>,
    ) -> Reply<v1::KeepInventoryResponse> {
        let (farm, caller, request) =
            (self.farm.clone(), Caller::of(&request), request.into_inner());
        answered(async move {
            let (build, project) = allow_build(&farm, &caller, &request.build_id).await?;
            let digests = v1::Digests { digests: request.digests }.parse()?;
            let missing =
                intake::keep_inventory(&farm, project, build, &digests, request.pages).await?;
            Ok(v1::KeepInventoryResponse { missing: v1::Digests::new(&missing).digests })
        })
        .await
    }

    async fn get_inventory(
        &self,
        request: Request<v1::GetInventoryRequest>,
    ) -> Reply<Self::GetInventoryStream> {
        let caller = Caller::of(&request);
        streamed(&self.farm, |farm, outbox| async move {
            let (build, project) = allow_build(&farm, &caller, &request.get_ref().build_id).await?;
            intake::send_inventory(&farm, project, build, |page| {
                outbox.send(v1::GetInventoryResponse { page })
            })
            .await
        })
    }
}

async fn list_bundles(
    farm: Arc<Farm>,
    caller: Caller,
    request: v1::ListBundlesRequest,
    outbox: Outbox<v1::ListBundlesResponse>,
) -> Result<()> {
    let (id, _) = allow_build(&farm, &caller, &request.build_id).await?;
    let page_of = |bundles| v1::ListBundlesResponse { bundles, other_files: Vec::new() };
    let (mut page, mut bytes) = (Vec::new(), 0);
    for bundle in builds::bundles(&farm, id, request.with_contents).await? {
        for entry in entries_of(bundle.into()) {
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
        let files = builds::other_files(&farm, id).await?.into_iter().map(v1::File::from);
        for files in Vec::from_iter(files).chunks(CONTENTS_PER_ENTRY) {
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

async fn send_segment(outbox: &Outbox<v1::GetSnapshotResponse>, body: Vec<u8>) -> Result<()> {
    let segment = v1::Segment::decode(body.as_slice());
    let segment = segment.map_err(|_| FarmError::Protocol("a segment cannot be decoded"))?;
    outbox.send(v1::GetSnapshotResponse { segment: Some(segment) }).await
}

async fn send_content<T>(
    outbox: &Outbox<T>,
    mut content: Bytes,
    message: impl Fn(Bytes) -> T,
) -> Result<()> {
    while !content.is_empty() {
        let data = content.split_to(content.len().min(PAGE_BYTES));
        outbox.send(message(data)).await?;
    }
    Ok(())
}
