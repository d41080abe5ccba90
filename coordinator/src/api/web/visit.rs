//! Who is asking, and about which build.

use std::collections::HashSet;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bundlefarm_model::{BuildId, BuildState};
use bundlefarm_proto::v1;
use maud::Markup;
use tokio::time::Instant;

use super::dashboard::Dashboard;
use super::error::{Result, WebError};
use super::frame;
use super::link::Link;
use crate::domain::access::Caller;
use crate::domain::error::FarmError;
use crate::domain::history::HistoryTrack;
use crate::service::access::allow_build;
use crate::service::intake::Submitted;
use crate::service::{Farm, builds, history};

/// How long a page waits for costly work before it says that it is waiting.
const PATIENCE: Duration = Duration::from_millis(200);
/// The parameter with which a page waits however long it takes.
pub(super) const WAIT: &str = "wait";

pub(super) struct Visit {
    pub dashboard: Arc<Dashboard>,
    pub caller: Caller,
    pub here: Link,
    /// The build's id in the path, not yet checked.
    named_build: String,
    deadline: Option<Instant>,
}

impl FromRequestParts<Arc<Dashboard>> for Visit {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        dashboard: &Arc<Dashboard>,
    ) -> Result<Self, Response> {
        let caller =
            Caller::from_request_parts(parts, dashboard).await.map_err(|it| it.into_response())?;
        let path = Option::<Path<String>>::from_request_parts(parts, dashboard).await;
        let named_build = path.map_err(|it| it.into_response())?.map(|it| it.0).unwrap_or_default();
        let here = Link::of(&parts.uri);
        let deadline = here.get(WAIT).is_empty().then(|| Instant::now() + PATIENCE);
        Ok(Self {
            dashboard: dashboard.clone(),
            caller,
            here: here.without(WAIT),
            named_build,
            deadline,
        })
    }
}

impl Visit {
    pub fn farm(&self) -> &Arc<Farm> {
        &self.dashboard.farm
    }

    pub fn patient(self) -> Self {
        Self { deadline: None, ..self }
    }

    /// For work that the [`Dashboard`] remembers, and which goes on if this gives up.
    pub async fn wait<T>(&self, work: impl Future<Output = Result<T, FarmError>>) -> Result<T> {
        let Some(deadline) = self.deadline else { return Ok(work.await?) };
        Ok(tokio::time::timeout_at(deadline, work).await.map_err(|_| WebError::Preparing)??)
    }

    /// The projects to list: the one that is asked for, or all that the caller may see.
    pub fn projects(&self, asked: Option<&str>) -> Result<Option<Vec<String>>> {
        Ok(self.caller.filter(asked.unwrap_or_default())?)
    }
}

/// A visit to a build that the caller may see.
pub(super) struct BuildVisit {
    visit: Visit,
    pub id: BuildId,
    pub build: v1::Build,
    /// The farm has its assets and rules.
    pub has_graph: bool,
    /// The bundles that were asked for, if not all were.
    selection: Option<HashSet<String>>,
}

impl Deref for BuildVisit {
    type Target = Visit;

    fn deref(&self) -> &Visit {
        &self.visit
    }
}

impl BuildVisit {
    /// For a caller that does not come by HTTP.
    pub async fn to(dashboard: Arc<Dashboard>, caller: Caller, build: &str) -> Result<Self> {
        let (here, named_build) = (Link::build(build), build.to_owned());
        Self::enter(Visit { dashboard, caller, here, named_build, deadline: None }).await
    }

    pub fn require_graph(&self) -> Result<()> {
        const IMPORTED: &str = "This build was imported, so the farm knows its bundles but not \
            the project's assets. Run bundlefarm build on the project to get this view.";
        const COLLECTED: &str = "This build's asset graph was collected. Its bundles and their \
            sizes are still known, and newer builds have this view.";
        let why = if self.build.imported { IMPORTED } else { COLLECTED };
        if self.has_graph { Ok(()) } else { Err(WebError::Inapplicable(why)) }
    }

    /// `None` for a bundle of the plan that `--only` left out.
    pub fn link_to_bundle(&self, name: &str) -> Option<Link> {
        let is_built = self.selection.as_ref().is_none_or(|names| names.contains(name));
        is_built.then(|| Link::bundle(self.id, name))
    }

    pub fn has_succeeded(&self) -> bool {
        self.build.state == BuildState::Succeeded.as_str()
    }

    pub fn is_live(&self) -> bool {
        self.build.to_build + self.build.to_verify > 0
    }

    pub fn branch(&self) -> &str {
        self.build.branch.as_deref().unwrap_or_default()
    }

    pub async fn own_track(&self) -> Result<Option<HistoryTrack>> {
        let v1::Build { project, platform, .. } = &self.build;
        let track = history::find_track(
            self.farm(),
            &self.caller,
            Some(project),
            Some(platform),
            Some(self.branch()),
        )
        .await?;
        Ok(track.filter(|track| track.branch == self.branch()))
    }
}

/// What a view is about: the farm, or one build.
pub(super) trait Scope: Sized + Send + Sync + 'static {
    fn enter(visit: Visit) -> impl Future<Output = Result<Self>> + Send;

    /// The whole page.
    fn frame(&self, title: &str, content: Markup) -> Markup;
}

impl Scope for Visit {
    async fn enter(visit: Visit) -> Result<Self> {
        Ok(visit)
    }

    fn frame(&self, title: &str, content: Markup) -> Markup {
        frame::farm_page(self, title, content)
    }
}

impl Scope for BuildVisit {
    async fn enter(visit: Visit) -> Result<Self> {
        let (id, _) = allow_build(visit.farm(), &visit.caller, &visit.named_build).await?;
        let build = v1::Build::from(builds::summary(visit.farm(), id).await?);
        let selection = match build.partial {
            true => Some(builds::bundle_names(visit.farm(), id).await?),
            false => None,
        };
        let has_graph = Submitted::is_kept(visit.farm(), id).await?;
        Ok(Self { visit, id, has_graph, build, selection })
    }

    fn frame(&self, title: &str, content: Markup) -> Markup {
        frame::build_page(self, title, content)
    }
}
