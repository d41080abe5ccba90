//! Why a build does not go on from its cooks.

use bundlefarm_model::{BuildState, and_more_aside};
use bundlefarm_proto::v1;

use super::build::BuildReport;
use crate::failure::{Exit, Failure, Result};

/// No flag allows an unstable cook, since the bundle that packed it would verify.
pub fn refuse_faults(build: &v1::Build, cooks: &[v1::Bundle]) -> Result<()> {
    let report = BuildReport::new(build, cooks)?;
    let (id, state) = (&report.build.id, report.build.state);
    let mut failed = report.bundles.iter().filter_map(|it| Some((&it.name, it.error.as_ref()?)));
    if let Some((asset, error)) = failed.next() {
        let message = format!("cooking {asset}{} failed: {error}", and_more_aside(failed.count()));
        return Err(Failure::new(Exit::Failed, message).hint(format!("see `bundlefarm logs {id}`")));
    }
    if state != BuildState::Succeeded {
        return Err(Failure::new(Exit::Failed, format_args!("the cooks' build {id} is {state}")));
    }
    let unstable = report.instabilities();
    let Some((asset, why)) = unstable.first() else { return Ok(()) };
    let others = and_more_aside(unstable.len() - 1);
    Err(Failure::new(
        Exit::Unstable,
        format_args!("the cook of {asset}{others} is unstable: {why}"),
    )
    .hint(format!("keep times and random numbers out of it; `bundlefarm status {id}` lists all")))
}
