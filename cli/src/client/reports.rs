//! Comparisons of builds, their history, and the stability report.

use bundlefarm_model::{Asset, BuildId, FileChange, Finding, Rules};
use bundlefarm_plan::{AuditRow, AuditSubject};
use bundlefarm_proto::{required, v1};
use tonic::Code;

use super::Client;
use crate::failure::Result;
use crate::progress::Progress;

impl Client {
    pub async fn compare(&self, old: BuildId, new: BuildId) -> Result<Vec<v1::BundleChange>> {
        let request =
            v1::CompareBuildsRequest { old_build_id: old.into(), new_build_id: new.into() };
        let mut pages = self.connection.reports().compare_builds(request).await?.into_inner();
        let mut changes = Vec::new();
        while let Some(page) = pages.message().await? {
            changes.extend(page.changes);
        }
        Ok(changes)
    }

    pub async fn audit(&self, build: BuildId, by: AuditSubject) -> Result<Vec<AuditRow>> {
        let request = v1::AuditBuildRequest { build_id: build.into(), by: by.to_string() };
        let mut pages = self.connection.reports().audit_build(request).await?.into_inner();
        let mut rows = Vec::new();
        while let Some(page) = pages.message().await? {
            rows.extend(serde_json::from_str::<Vec<AuditRow>>(&page.rows)?);
        }
        Ok(rows)
    }

    /// `None` if the caller may not give the workers anything to do.
    pub async fn deltas(&self, old: BuildId, new: BuildId) -> Result<Option<Vec<v1::DeltaSize>>> {
        let request =
            v1::MeasureDeltasRequest { old_build_id: old.into(), new_build_id: new.into() };
        let mut pages = match self.connection.reports().measure_deltas(request).await {
            Err(status) if status.code() == Code::PermissionDenied => return Ok(None),
            answer => answer?.into_inner(),
        };
        let (mut sizes, progress) = (Vec::new(), Progress::new());
        while let Some(page) = pages.message().await? {
            progress.step(&format!("measuring deltas: {} to go", page.files_left));
            sizes.extend(page.bundles);
        }
        progress.clear();
        Ok(Some(sizes))
    }

    /// `None` once its assets are collected.
    pub async fn findings(&self, build: BuildId) -> Result<Option<Vec<Finding>>> {
        let request = v1::LintBuildRequest { build_id: build.into() };
        let (mut pages, mut findings) =
            (self.connection.reports().lint_build(request).await?.into_inner(), Vec::new());
        loop {
            match pages.message().await {
                Ok(Some(page)) => {
                    findings.extend(serde_json::from_str::<Vec<Finding>>(&page.findings)?)
                }
                Ok(None) => return Ok(Some(findings)),
                Err(status) if status.code() == Code::NotFound => return Ok(None),
                Err(status) => return Err(status.into()),
            }
        }
    }

    /// With `ancestors`, the first of those commits that has a build.
    pub async fn find_baseline(
        &self,
        build: BuildId,
        name: &str,
        ancestors: Vec<String>,
    ) -> Result<Option<BuildId>> {
        let request =
            v1::FindBaselineRequest { build_id: build.into(), baseline: name.into(), ancestors };
        let found = self.connection.reports().find_baseline(request).await?.into_inner();
        Ok(found.build_id.map(|id| id.parse()).transpose()?)
    }

    /// In no order.
    pub async fn assets_of(&self, build: BuildId) -> Result<Vec<Asset>> {
        let request = v1::GetSnapshotRequest { build_id: build.into() };
        let (mut segments, mut assets) =
            (self.rpc().get_snapshot(request).await?.into_inner(), Vec::new());
        while let Some(answer) = segments.message().await? {
            for asset in required(answer.segment, "segment")?.assets {
                assets.push(asset.try_into()?);
            }
        }
        Ok(assets)
    }

    /// With an empty configuration.
    pub async fn engine_rules(&self, build: BuildId) -> Result<Rules> {
        let request = v1::GetEngineSettingsRequest { build_id: build.into() };
        let answer = self.connection.reports().get_engine_settings(request).await?.into_inner();
        Ok(serde_json::from_slice(&answer.rules)?)
    }

    /// Builds, oldest first, each with what changed since the one before it.
    pub async fn asset_history(
        &self,
        request: v1::GetAssetHistoryRequest,
    ) -> Result<Vec<(BuildId, Vec<FileChange>)>> {
        let mut pages = self.connection.reports().get_asset_history(request).await?.into_inner();
        let mut builds = Vec::<(BuildId, Vec<FileChange>)>::new();
        while let Some(page) = pages.message().await? {
            let build = page.build_id.parse()?;
            let changes =
                page.changes.into_iter().map(TryInto::try_into).collect::<Result<_, _>>()?;
            match builds.last_mut().filter(|(last, _)| *last == build) {
                Some((_, earlier)) => earlier.extend::<Vec<_>>(changes),
                None => builds.push((build, changes)),
            }
        }
        Ok(builds)
    }

    pub async fn stability(
        &self,
        request: v1::GetStabilityRequest,
    ) -> Result<v1::GetStabilityResponse> {
        let mut pages = self.connection.reports().get_stability(request).await?.into_inner();
        let mut report = pages.message().await?.unwrap_or_default();
        while let Some(page) = pages.message().await? {
            report.bundles.extend(page.bundles);
        }
        Ok(report)
    }
}
