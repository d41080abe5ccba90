//! What the lints find in a build's project and plan.

use bundlefarm_model::{Finding, LintCode, LintLevel};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::web::error::Result;
use crate::api::web::link::Link;
use crate::api::web::view::View;
use crate::api::web::visit::BuildVisit;
use crate::api::web::widgets::*;

const PER_PAGE: usize = 40;

#[derive(Deserialize, IntoParams)]
pub(in crate::api::web) struct Query {
    /// Only this lint's findings.
    #[param(value_type = Option<String>)]
    code: Option<LintCode>,
    page: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub(in crate::api::web) struct Lints {
    counts: Vec<LintCount>,
    /// Gravest first, as `bundlefarm lint --json` gives them.
    #[schema(value_type = Vec<Object>)]
    findings: Vec<Finding>,
    paging: Paging,
    /// For each finding, the page of what it is about.
    #[serde(skip)]
    subjects: Vec<Option<Link>>,
}

#[derive(Serialize, ToSchema)]
struct LintCount {
    #[schema(value_type = String)]
    code: LintCode,
    #[schema(value_type = String)]
    level: LintLevel,
    findings: usize,
}

impl View for Lints {
    const ROUTE: &str = "/builds/{id}/lint";
    const NAME: &str = "Lint";
    const SUMMARY: &str = "Faults in a build's project and plan";
    type Scope = BuildVisit;
    type Query = Query;

    async fn load(visit: &BuildVisit, Query { code, page }: Query) -> Result<Self> {
        visit.require_graph()?;
        let all = visit.wait(visit.dashboard.lint(visit.id)).await?;
        let planned = visit.wait(visit.dashboard.planned(visit.id)).await?;
        // A code can have findings of two levels.
        let mut by_code = Vec::<Vec<&Finding>>::new();
        for finding in all.iter() {
            match by_code.iter_mut().find(|alike| alike[0].code == finding.code) {
                Some(alike) => alike.push(finding),
                None => by_code.push(vec![finding]),
            }
        }
        let count = |alike: &Vec<&Finding>| LintCount {
            code: alike[0].code,
            level: alike[0].level,
            findings: alike.len(),
        };
        let wanted = all.iter().filter(|finding| code.is_none_or(|code| finding.code == code));
        let (findings, paging) = Paging::cut(wanted.collect(), page, PER_PAGE);
        let subject = |&Finding { path, .. }: &&Finding| {
            let asset = planned.graph.find(path).filter(|&at| planned.graph[at].ships);
            let bundle = || planned.plan.find(path).and_then(|_| visit.link_to_bundle(path));
            asset.map(|_| Link::asset(visit.id, path)).or_else(bundle)
        };
        Ok(Self {
            counts: by_code.iter().map(count).collect(),
            subjects: findings.iter().map(subject).collect(),
            findings: findings.into_iter().cloned().collect(),
            paging,
        })
    }

    fn render(&self, visit: &BuildVisit) -> Markup {
        let here = &visit.here;
        let not_run = html! {
            code { (LintCode::MixedLineEndings) } " needs the checkout, so only " code { "bundlefarm lint" } " runs it."
        };
        if here.get("code").parse().ok() == Some(LintCode::MixedLineEndings) {
            return empty("This lint was not run", not_run);
        } else if self.counts.is_empty() {
            return empty("No findings from the lints that the farm can run", not_run);
        }
        let label =
            |it: &LintCount| (it.code.as_str(), format!("{} ({})", it.code, number(it.findings)));
        let codes = [("", "all".to_owned())].into_iter().chain(self.counts.iter().map(label));
        let findings: Vec<_> = self.findings.iter().zip(&self.subjects).collect();
        html! {
            div.toolbar { (choices(here, "code", here.get("code"), codes)) }
            @if findings.is_empty() { (empty("No findings", "This lint has nothing to say about the build.")) }
            @for alike in findings.chunk_by(|(a, _), (b, _)| (a.level, a.code, &a.fix) == (b.level, b.code, &b.fix)) {
                @let Finding { level, code, fix, .. } = alike[0].0;
                h2 { (code) " " (badge(level.as_str())) }
                p.muted { "Fix: " (fix) }
                div.card { table { tbody {
                    @for &(finding, subject) in alike {
                        tr { td.name {
                            (linked(subject.clone(), wrapping(&finding.path))) " " (finding.message)
                            @if !finding.details.is_empty() {
                                details {
                                    summary.muted { "Evidence" }
                                    pre { @for line in &finding.details { (shortened(line, 300)) "\n" } }
                                }
                            }
                        } }
                    }
                } } }
            }
            (self.paging.links(here))
            p.muted { (not_run) }
        }
    }
}
