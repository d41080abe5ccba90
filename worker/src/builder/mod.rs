//! Running an engine's own command on a shard of bundles.

mod collect;
mod conditions;
mod diagnose;
mod group;
mod host;
mod job;
mod launcher;
mod layout;
mod log;
mod process;
mod secrets;
mod shard;
mod tail;
mod workspace;

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use bundlefarm_model::{BuildSpec, Builder, BuilderName, Host, Setup};
use bundlefarm_proto::v1;
pub(crate) use shard::run;
pub(crate) use workspace::Workspaces;

use self::host::{ProgramStamps, changed_program, read_host, read_variables};
use self::secrets::Secrets;
use crate::error::TaskError;

/// The builders that a worker has.
#[derive(Debug, Clone, Default)]
pub struct Builders {
    /// From the worker's own configuration.
    configured: BTreeMap<BuilderName, Configured>,
    /// Runs whatever command a project names.
    accepts_project_commands: bool,
    /// Holds the workspaces, and may be shared with other workers.
    pub(crate) folder: PathBuf,
}

#[derive(Debug, Clone)]
struct Configured {
    program: Program,
    setup: Setup,
    stamps: ProgramStamps,
}

/// A builder with all that its command is started with.
#[derive(Debug, Clone)]
struct Program {
    builder: Builder,
    host: Host,
    secrets: Secrets,
}

impl Builders {
    /// A cluster's worker runs its own builders, in its own environment. Blocks.
    pub fn configured(own: BTreeMap<BuilderName, Builder>, folder: PathBuf) -> io::Result<Self> {
        let configure = |(name, builder): (BuilderName, Builder)| {
            let (stamps, host) = (ProgramStamps::of(&builder), read_host(&builder)?);
            let setup = Setup::new(&builder, &host)?;
            let secrets = Secrets::new(read_variables(builder.hidden_variables())?);
            tracing::info!(builder = %name, %setup, "offering a builder");
            Ok((name, Configured { program: Program { builder, host, secrets }, setup, stamps }))
        };
        let configured = own.into_iter().map(configure).collect::<io::Result<_>>()?;
        Ok(Self { configured, accepts_project_commands: false, folder })
    }

    /// Runs each project's command in the environment of its submitter. Only for a farm that none
    /// but its owner can reach.
    pub fn of_projects(folder: PathBuf) -> Self {
        Self { configured: BTreeMap::new(), accepts_project_commands: true, folder }
    }

    /// What a project's builder takes from this process, for a submitter to send along. Blocks.
    pub fn host_for(builder: &Builder) -> io::Result<Host> {
        read_host(builder)
    }

    /// The values that this process has for a builder's secrets.
    pub fn secrets_for(names: &[String]) -> io::Result<BTreeMap<String, String>> {
        read_variables(names)
    }

    /// Whether a program was changed since these were configured, so that they offer a setup
    /// which they no longer have. Blocks.
    pub fn are_outdated(&self) -> bool {
        self.configured.values().any(Configured::is_outdated)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.configured.is_empty() && !self.accepts_project_commands
    }

    /// Also with no setup, which is what the actions of earlier releases ask for.
    pub(crate) fn offers(&self) -> Vec<String> {
        let own = self.configured.iter().flat_map(|(name, own)| {
            let tools = own.program.builder.offers(name).into_iter();
            tools.flat_map(|tool| [own.setup.narrow(&tool), tool])
        });
        let projects = self.accepts_project_commands.then(Builder::project_command_offers);
        own.chain(projects.into_iter().flatten()).collect()
    }

    pub(crate) fn limits(&self) -> Vec<v1::BuilderLimits> {
        let limits = |(name, own): (&BuilderName, &Configured)| v1::BuilderLimits {
            name: name.to_string(),
            seats: own.program.builder.seats.map(|seats| seats.get().into()),
            deadline_seconds: own.program.builder.deadline.0.as_secs() as u32,
        };
        self.configured.iter().map(limits).collect()
    }

    /// The worker decides what it runs, whatever a coordinator sends it.
    fn for_spec(&self, spec: &BuildSpec, launch: &v1::Launch) -> Result<Program, TaskError> {
        let program = match &launch.settings {
            _ if spec.command.is_empty() => {
                let own = self.configured.get(&spec.builder).filter(|own| own.fits(spec));
                own.map(|own| own.program.clone())
            }
            Some(settings) if self.accepts_project_commands => {
                let command = spec.command.clone();
                let builder = Builder { command, ..serde_json::from_slice(settings)? };
                Some(Program::of_submitter(builder, launch)?)
            }
            _ => None,
        };
        program.ok_or_else(|| TaskError::NoBuilder(spec.builder.clone()))
    }
}

impl Configured {
    fn is_outdated(&self) -> bool {
        ProgramStamps::of(&self.program.builder) != self.stamps
    }

    fn fits(&self, spec: &BuildSpec) -> bool {
        self.program.builder.version == spec.version
            && spec.setup.as_ref().is_none_or(|setup| *setup == self.setup && !self.is_outdated())
    }
}

impl Program {
    fn of_submitter(builder: Builder, launch: &v1::Launch) -> Result<Self, TaskError> {
        // A build of an earlier release recorded none.
        let Some(host) = &launch.host else {
            let secrets = Secrets::new(read_variables(builder.hidden_variables())?);
            return Ok(Self { host: read_host(&builder)?, builder, secrets });
        };
        let host: Host = serde_json::from_slice(host)?;
        // The run is recorded as one of the programs that the build was submitted with.
        if let Some(program) = changed_program(&host) {
            return Err(TaskError::BadOutput(format!(
                "{program} is not what it was when the build was submitted; build again"
            )));
        }
        let mut values = BTreeMap::new();
        for name in builder.hidden_variables() {
            let value = launch.secrets.get(name);
            let keyed = value.map(|value| Host::keyed_value(name, value));
            if host.env.get(name).is_some_and(|submitted| *submitted != keyed) {
                return Err(TaskError::BadOutput(format!(
                    "{name} is not what it was when the build was submitted; \
                     if it does not change the bundles, move it from `env` to `secrets`"
                )));
            }
            values.extend(value.map(|value| (name.clone(), value.clone())));
        }
        Ok(Self { builder, host, secrets: Secrets::new(values) })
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
            env: BTreeMap::new(),
            setup: None,
            fingerprint: None,
            outputs: None,
            other_files: false,
            is_hash_step: false,
            is_cook: false,
            hashes: None,
            describe: false,
            inputs: Digest([0; 32]),
            bundles: Vec::new(),
        };
        let launch = v1::Launch { settings: Some(b"{}".into()), ..Default::default() };
        let own = Builder { command: vec!["own".into()], ..Builder::default() };
        let builders = Builders::configured([(name, own)].into(), PathBuf::new()).unwrap();
        assert!(builders.for_spec(&spec, &launch).is_err());
        let local = Builders::of_projects(PathBuf::new()).for_spec(&spec, &launch);
        assert_eq!(local.unwrap().builder.command, ["theirs"]);
    }
}
