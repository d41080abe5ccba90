//! Running an engine's own command on a shard of bundles.

mod collect;
mod conditions;
mod diagnose;
mod job;
mod launcher;
mod layout;
mod process;
mod shard;
mod workspace;

use std::collections::BTreeMap;
use std::path::PathBuf;

use bundlefarm_model::{BuildSpec, Builder, BuilderName};
use bundlefarm_proto::v1;
pub(crate) use shard::run;
pub(crate) use workspace::Workspaces;

use crate::error::TaskError;

/// The builders that a worker has.
#[derive(Debug, Clone, Default)]
pub struct Builders {
    /// From the worker's own configuration.
    pub configured: BTreeMap<BuilderName, Builder>,
    /// Runs whatever command a project names. Only for a farm that none but its owner can reach.
    pub accept_project_commands: bool,
    /// Holds the workspaces, and may be shared with other workers.
    pub folder: PathBuf,
}

impl Builders {
    pub(crate) fn is_empty(&self) -> bool {
        self.configured.is_empty() && !self.accept_project_commands
    }

    pub(crate) fn offers(&self) -> Vec<String> {
        let own = self.configured.iter().flat_map(|(name, builder)| builder.offers(name));
        let projects = self.accept_project_commands.then(Builder::project_command_offers);
        own.chain(projects.into_iter().flatten()).collect()
    }

    pub(crate) fn limits(&self) -> Vec<v1::BuilderLimits> {
        let limits = |(name, builder): (&BuilderName, &Builder)| v1::BuilderLimits {
            name: name.to_string(),
            seats: builder.seats.map(|seats| seats.get().into()),
            deadline_seconds: builder.deadline.0.as_secs() as u32,
        };
        self.configured.iter().map(limits).collect()
    }

    /// The worker decides what it runs, whatever a coordinator sends it.
    fn for_spec(&self, spec: &BuildSpec, launch: &v1::Launch) -> Result<Builder, TaskError> {
        let builder = match &launch.settings {
            _ if spec.command.is_empty() => self
                .configured
                .get(&spec.builder)
                .filter(|own| own.version == spec.version)
                .cloned(),
            Some(settings) if self.accept_project_commands => {
                Some(Builder { command: spec.command.clone(), ..serde_json::from_slice(settings)? })
            }
            _ => None,
        };
        builder.ok_or_else(|| TaskError::NoBuilder(spec.builder.clone()))
    }
}

#[cfg(test)]
mod tests {
    use bundlefarm_model::{Digest, Platform};

    use super::*;

    #[test]
    fn a_cluster_worker_refuses_a_command_that_reaches_it() {
        let name: BuilderName = "b".parse().unwrap();
        let spec = BuildSpec {
            builder: name.clone(),
            version: String::new(),
            os: None,
            arch: None,
            platform: Platform::default(),
            options: BTreeMap::new(),
            command: vec!["theirs".into()],
            fingerprint: None,
            outputs: None,
            inputs: Digest([0; 32]),
            bundles: Vec::new(),
        };
        let launch = v1::Launch { settings: Some(b"{}".into()), ..Default::default() };
        let own = Builder { command: vec!["own".into()], ..Builder::default() };
        let mut builders = Builders { configured: [(name, own)].into(), ..Builders::default() };
        assert!(builders.for_spec(&spec, &launch).is_err());
        builders.accept_project_commands = true;
        assert_eq!(builders.for_spec(&spec, &launch).unwrap().command, ["theirs"]);
    }
}
