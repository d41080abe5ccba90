//! What is worked out from a build once and then serves many pages. None of it can go stale.

use std::sync::Arc;

use bundlefarm_model::{AssetIndex, BuildId, Edge, Finding, Graph, Plan, Rules};
use bundlefarm_plan::{AuditRow, AuditSubject};
use bundlefarm_proto::v1;
use tokio::task::spawn_blocking;

use super::memo::Memo;
use super::outcomes::{Evidence, Outcomes};
use super::size_tree::{self, Measure, SizeNode};
use crate::error::Result;
use crate::intake::Submitted;
use crate::{Farm, compare};

pub(super) struct Site {
    pub farm: Arc<Farm>,
    outcomes: Memo<Evidence, Outcomes>,
    plans: Memo<BuildId, Planned>,
    audits: Memo<(BuildId, AuditSubject), Vec<AuditRow>>,
    lints: Memo<BuildId, Vec<Finding>>,
    /// Also by how many bundles are built.
    sizes: Memo<(BuildId, Measure, u32), SizeNode>,
    comparisons: Memo<[BuildId; 2], Vec<v1::BundleChange>>,
}

pub(super) struct Planned {
    pub graph: Graph,
    pub rules: Rules,
    pub plan: Plan,
    /// By asset, the graph's edges turned round.
    users: Vec<Vec<Edge>>,
}

impl Planned {
    fn new(Submitted { graph, rules }: Submitted) -> Result<Self> {
        let mut users = vec![Vec::new(); graph.assets().len()];
        for (user, _) in graph.iter() {
            for edge in graph.edges_from(user) {
                users[edge.to.get()].push(Edge { to: user, kind: edge.kind });
            }
        }
        Ok(Self { plan: bundlefarm_plan::plan(&graph, &rules)?, graph, rules, users })
    }

    pub fn users_of(&self, asset: AssetIndex) -> &[Edge] {
        &self.users[asset.get()]
    }
}

impl Site {
    pub fn new(farm: Arc<Farm>) -> Arc<Self> {
        Arc::new(Self {
            farm,
            outcomes: Memo::new(8),
            plans: Memo::new(2),
            audits: Memo::new(3),
            lints: Memo::new(2),
            sizes: Memo::new(3),
            comparisons: Memo::new(16),
        })
    }

    /// Of a build that has nothing left to do.
    pub async fn outcomes(&self, build: BuildId, evidence: Evidence) -> Result<Arc<Outcomes>> {
        self.outcomes.get(evidence, Outcomes::read(self.farm.pool.clone(), build)).await
    }

    pub async fn planned(&self, build: BuildId) -> Result<Arc<Planned>> {
        let pool = self.farm.pool.clone();
        let make = async move {
            let submitted = Submitted::read(&pool, build).await?;
            spawn_blocking(|| Planned::new(submitted)).await?
        };
        self.plans.get(build, make).await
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
        let (site, id) = (self.clone(), build.id.parse()?);
        let make = async move {
            let has_graph = Submitted::is_kept(&site.farm.pool, id).await?;
            let planned = if has_graph { Some(site.planned(id).await?) } else { None };
            size_tree::read(&site.farm.pool, id, planned, measure).await
        };
        self.sizes.get((id, measure, build.built + build.cached), make).await
    }

    pub async fn compare(&self, old: BuildId, new: BuildId) -> Result<Arc<Vec<v1::BundleChange>>> {
        let pool = self.farm.pool.clone();
        self.comparisons
            .get([old, new], async move { compare::builds(&pool, old, new).await })
            .await
    }
}
