//! Comparisons of builds, and the stability report.

use bundlefarm_model::BuildId;
use bundlefarm_proto::v1;

use super::Client;
use crate::failure::Result;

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

    pub async fn find_baseline(&self, build: BuildId, baseline: &str) -> Result<Option<BuildId>> {
        let request = v1::FindBaselineRequest { build_id: build.into(), baseline: baseline.into() };
        let found = self.connection.reports().find_baseline(request).await?.into_inner();
        Ok(found.build_id.map(|id| id.parse()).transpose()?)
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
