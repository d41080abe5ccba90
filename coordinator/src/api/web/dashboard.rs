//! What is worked out from a build once and then serves many pages. None of it can go stale.

use std::sync::Arc;

use bundlefarm_model::{BuildId, Finding};
use bundlefarm_plan::{AuditRow, AuditSubject};
use bundlefarm_proto::v1;
use tokio::task::spawn_blocking;

use super::memo::Memo;
use super::outcomes::{Evidence, Outcomes};
use crate::domain::advice::{Diagnoses, Inquiry};
use crate::domain::error::Result;
use crate::domain::reports::{Measure, Planned, SizeNode};
use crate::service::intake::Submitted;
use crate::service::{Farm, advice, compare, reports};

pub(super) struct Dashboard {
    pub farm: Arc<Farm>,
    outcomes: Memo<Evidence, Outcomes>,
    plans: Memo<BuildId, Planned>,
    audits: Memo<(BuildId, AuditSubject), Vec<AuditRow>>,
    lints: Memo<BuildId, Vec<Finding>>,
    /// Also by how many bundles are built.
    sizes: Memo<(BuildId, Measure, u32), SizeNode>,
    diagnoses: Memo<Inquiry, Diagnoses>,
    comparisons: Memo<[BuildId; 2], Vec<v1::BundleChange>>,
}

impl Dashboard {
    pub fn new(farm: Arc<Farm>) -> Arc<Self> {
        Arc::new(Self {
            farm,
            outcomes: Memo::new(8),
            plans: Memo::new(2),
            audits: Memo::new(3),
            lints: Memo::new(2),
            sizes: Memo::new(3),
            diagnoses: Memo::new(8),
            comparisons: Memo::new(16),
        })
    }

    /// Of a build that has nothing left to do.
    pub async fn outcomes(&self, build: BuildId, evidence: Evidence) -> Result<Arc<Outcomes>> {
        self.outcomes.get(evidence, Outcomes::read(self.farm.clone(), build)).await
    }

    pub async fn planned(&self, build: BuildId) -> Result<Arc<Planned>> {
        let farm = self.farm.clone();
        self.plans.get(build, async move { reports::planned(&farm, build).await }).await
    }

    /// Runs `work` off the threads that answer calls.
    pub async fn with_plan<T: Send + 'static>(
        self: Arc<Self>,
        build: BuildId,
        work: impl FnOnce(&Planned) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let planned = self.planned(build).await?;
        spawn_blocking(move || work(&planned)).await?
    }

    pub async fn audit(
        self: &Arc<Self>,
        build: BuildId,
        subject: AuditSubject,
    ) -> Result<Arc<Vec<AuditRow>>> {
        let audit = move |it: &Planned| Ok(bundlefarm_plan::audit(&it.graph, &it.plan, subject));
        self.audits.get((build, subject), self.clone().with_plan(build, audit)).await
    }

    pub async fn lint(self: &Arc<Self>, build: BuildId) -> Result<Arc<Vec<Finding>>> {
        let lint = |it: &Planned| Ok(bundlefarm_plan::lint(&it.graph, &it.rules, &it.plan)?);
        self.lints.get(build, self.clone().with_plan(build, lint)).await
    }

    pub async fn sizes(
        self: &Arc<Self>,
        build: &v1::Build,
        measure: Measure,
    ) -> Result<Arc<SizeNode>> {
        let (dashboard, id) = (self.clone(), build.id.parse()?);
        let make = async move {
            let has_graph = Submitted::is_kept(&dashboard.farm, id).await?;
            let planned = if has_graph { Some(dashboard.planned(id).await?) } else { None };
            reports::sizes(&dashboard.farm, id, planned, measure).await
        };
        self.sizes.get((id, measure, build.built + build.cached), make).await
    }

    pub async fn diagnose(&self, inquiry: Inquiry) -> Result<Arc<Diagnoses>> {
        let farm = self.farm.clone();
        self.diagnoses
            .get(inquiry.clone(), async move { advice::diagnose(&farm, inquiry).await })
            .await
    }

    pub async fn compare(&self, old: BuildId, new: BuildId) -> Result<Arc<Vec<v1::BundleChange>>> {
        let farm = self.farm.clone();
        let make = async move {
            Ok(compare::builds(&farm, old, new, None).await?.into_iter().map(Into::into).collect())
        };
        self.comparisons.get([old, new], make).await
    }
}
