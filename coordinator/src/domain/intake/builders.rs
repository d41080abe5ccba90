//! What a submission gives each of its builders.

use std::collections::BTreeMap;

use bundlefarm_model::{
    Action, BuildSpec, Builder, BuilderName, Digest, Host, PlannedAction, Rules,
};
use bundlefarm_plan::BuilderWork;

use crate::domain::error::Result;
use crate::domain::workers::Setups;

/// What builders get from the machines that run them, which no project states.
#[derive(PartialEq)]
pub struct Machines {
    /// The submitter's, for the commands that are accepted from it.
    pub hosts: BTreeMap<BuilderName, Host>,
    pub setups: Setups,
}

impl Machines {
    /// Adds that to the actions, and so to their keys. Returns warnings for the submitter.
    pub(super) fn key(&self, actions: &mut [PlannedAction]) -> Vec<String> {
        let mut chosen = BTreeMap::new();
        for planned in actions {
            let Action::Build(spec) = &mut planned.action else { continue };
            if spec.command.is_empty() {
                let choose = || self.setups.choose(spec.builder.as_str(), &spec.tools());
                let (setup, _) = chosen.entry(spec.builder.clone()).or_insert_with(choose);
                spec.setup = Some(setup.clone());
            } else if let Some(host) = self.hosts.get(&spec.builder) {
                spec.env = host.env.clone();
            }
        }
        chosen.into_values().filter_map(|(_, warning)| warning).collect()
    }
}

/// What a submitter says that a hash step or a cook made. Keys and verdicts rest on it, so it is
/// not taken on trust.
pub struct ClaimedOutput {
    /// The key of the action.
    pub action: Digest,
    pub output: Digest,
}

impl ClaimedOutput {
    pub(super) fn new(
        mut step: PlannedAction,
        output: Digest,
        machines: &Machines,
    ) -> Result<Self> {
        machines.key(std::slice::from_mut(&mut step));
        Ok(Self { action: Digest::of(&step.action.encode()?), output })
    }
}

/// How one build uses one builder.
pub struct BuilderUse {
    pub name: BuilderName,
    /// Alike for builds that can share an import cache.
    pub workspace: Digest,
    pub unkeyed: Digest,
    pub support: Digest,
    /// Of all that a cold launch gets and no key or hash holds. A verdict is for one basis.
    pub basis: Digest,
    pub verify_warm: bool,
    /// The project's and the submitter's, if the project's command is accepted.
    pub settings: Option<Builder>,
    pub host: Option<Host>,
    pub parts: Vec<(Digest, Vec<u8>)>,
    /// Of all its parts, since any launch may be given a companion or the whole project.
    pub sources: Vec<Digest>,
}

impl BuilderUse {
    pub(super) fn all<'a>(
        rules: &Rules,
        machines: &Machines,
        work: &BuilderWork,
        actions: impl Iterator<Item = &'a PlannedAction>,
    ) -> Result<Vec<Self>> {
        let mut specs = BTreeMap::<_, Vec<&BuildSpec>>::new();
        for planned in actions {
            if let Action::Build(spec) = &planned.action {
                specs.entry(&spec.builder).or_default().push(spec);
            }
        }
        let mut uses = Vec::new();
        for (name, specs) in specs {
            let known = rules.config.builders.get(name).zip(work.unkeyed.get(name));
            let Some((builder, unkeyed)) = known else { continue };
            let roots = specs.iter().flat_map(|spec| spec.parts());
            let parts = work.closure(roots.chain([unkeyed.all, unkeyed.cold]));
            let files = parts.iter().flat_map(|(_, encoded)| &encoded.part.files);
            let identity = format!("{name}/{}/{}", rules.platform, builder.version);
            let settings = (!builder.command.is_empty()).then(|| builder.clone());
            let host = machines.hosts.get(name).filter(|_| settings.is_some());
            let machine = host.map(|host| {
                (&host.system, &host.programs, builder.share_home.then_some(&host.home))
            });
            uses.push(Self {
                name: name.clone(),
                workspace: Digest::of(identity.as_bytes()),
                unkeyed: unkeyed.all,
                support: unkeyed.cold,
                basis: Digest::of(&serde_json::to_vec(&(
                    name,
                    unkeyed.support,
                    builder.lay_out,
                    machine,
                ))?),
                // A warm match would leave a hash step or a cook unverified.
                verify_warm: builder.verify_warm && !rules.is_early_step(),
                host: host.cloned(),
                settings,
                sources: files.map(|file| file.digest).collect(),
                parts: parts.iter().map(|(digest, it)| (*digest, it.json.clone())).collect(),
            });
        }
        Ok(uses)
    }

    /// The bases of them all, and of those that a warm rebuild satisfies.
    pub fn bases(uses: &[Self]) -> [Vec<[u8; 32]>; 2] {
        let warm = uses.iter().filter(|one| one.verify_warm);
        [uses.iter().map(|one| one.basis.0).collect(), warm.map(|one| one.basis.0).collect()]
    }
}
