//! Further rebuilds that vary one thing at a time, to name what a bundle's bytes depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use bundlefarm_model::{BuildSpec, Digest, LikelyCause, TaskKind, Variation};
use tokio::runtime::Handle;

use super::conditions::Conditions;
use super::launcher::{Launcher, Start};
use super::shard::decode;
use crate::error::TaskError;
use crate::explain::{BundleKey, Mismatch};

/// Long enough for a clock that counts whole seconds to move on.
const TICK: Duration = Duration::from_millis(1100);

/// A bundle that differs from its first build.
pub(super) struct Suspect {
    /// Of its action among the shard's.
    pub position: usize,
    pub task: i64,
    /// That build had kept folders, and no cold one has been compared with it.
    pub was_warm: bool,
    /// That build had other support files or programs, and none with these has been compared.
    pub had_other_support: bool,
    /// That build had other hashed files, with the same hashes.
    pub had_other_code: bool,
    pub mismatch: Mismatch,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Finding {
    /// `None` if the rebuilds failed.
    pub variation: Option<Variation>,
    /// Cold rebuilds agree under every variation, so it is the first output that is wrong.
    pub is_stale: bool,
}

/// The digests of each suspect's files, if the rebuild had that suspect.
type Rebuilt = Vec<Option<Vec<Digest>>>;

struct Diagnosis<'a, 'b> {
    launcher: &'a mut Launcher<'b>,
    shard: &'a [&'a BuildSpec],
    suspects: &'a [Suspect],
    control: Rebuilt,
    found: Vec<Option<Variation>>,
}

/// For each suspect.
pub(super) fn diagnose(
    launcher: &mut Launcher<'_>,
    shard: &[&BuildSpec],
    suspects: &[Suspect],
) -> Vec<Finding> {
    if suspects.is_empty() {
        return Vec::new();
    }
    let found = vec![None; suspects.len()];
    let mut inquiry = Diagnosis { launcher, shard, suspects, control: vec![], found };
    if let Err(error) = inquiry.run() {
        inquiry.launcher.note(format_args!("cannot explain the difference: {error}"));
        return vec![Finding::default(); suspects.len()];
    }
    let finding = |(found, suspect): (Option<Variation>, &Suspect)| {
        let (variation, is_stale) = match found {
            Some(variation) => (variation, false),
            // A date changes too slowly for any rebuild to show it.
            None if suspect.mismatch.points_to(LikelyCause::Timestamp) => (Variation::Clock, false),
            None if suspect.was_warm => (Variation::KeptFolders, true),
            None if suspect.had_other_support => (Variation::Support, true),
            // Replacing the output would only make it stale for the other files.
            None if suspect.had_other_code => (Variation::Hashed, false),
            None => (Variation::Worker, false),
        };
        Finding { variation: Some(variation), is_stale }
    };
    inquiry.found.into_iter().zip(suspects).map(finding).collect()
}

impl Diagnosis<'_, '_> {
    fn run(&mut self) -> Result<(), TaskError> {
        let positions: BTreeSet<_> = self.suspects.iter().map(|suspect| suspect.position).collect();
        let specs: Vec<_> = positions.into_iter().map(|position| self.shard[position]).collect();
        let usual = Conditions::of(TaskKind::Verify);
        self.control = self.rebuild("as a control", &specs, &usual, Start::COLD)?;
        let controlled_at = Instant::now();

        self.repeat(&specs, &usual)?;
        if self.is_solved() {
            return Ok(());
        }
        let unsteady = self.found.clone();
        if self.launcher.unkeyed != self.launcher.support {
            let start = Start { unkeyed_files: true, ..Start::COLD };
            self.probe(Variation::UnkeyedFiles, &specs, &usual, start)?;
        }
        for variation in Conditions::VARIED {
            if self.is_solved() {
                break;
            } else if variation == Variation::Company {
                self.vary_company(&usual)?;
            } else {
                self.probe(variation, &specs, &usual.without(variation), Start::COLD)?;
            }
        }
        // Had the clock moved the bytes meanwhile, whatever was varied then would stand accused.
        std::thread::sleep(TICK.saturating_sub(controlled_at.elapsed()));
        let later = self.rebuild("later, with nothing changed", &specs, &usual, Start::COLD)?;
        for at in self.differing(&later) {
            self.found[at] = unsteady[at].or(Some(Variation::Clock));
        }
        Ok(())
    }

    /// Finds the suspects whose equal rebuilds differ.
    fn repeat(&mut self, specs: &[&BuildSpec], usual: &Conditions) -> Result<(), TaskError> {
        let again = self.rebuild("with nothing changed", specs, usual, Start::COLD)?;
        let differing = self.differing(&again);
        // If the bytes stand still once the import is kept, it is the import that differs.
        let kept = match differing.is_empty() || self.launcher.program.builder.keep.is_empty() {
            true => None,
            false => {
                let start = Start { kept_folders: true, ..Start::COLD };
                Some(self.rebuild("with the kept folders", specs, usual, start)?)
            }
        };
        for at in differing {
            self.found[at] =
                Some(if self.suspects[at].mismatch.points_to(LikelyCause::Timestamp) {
                    Variation::Clock
                } else if kept.as_ref().is_some_and(|kept| kept[at] == again[at]) {
                    Variation::KeptFolders
                } else {
                    Variation::Random
                });
        }
        Ok(())
    }

    /// Tries the company of this verification, and then that of one suspect's first build.
    fn vary_company(&mut self, usual: &Conditions) -> Result<(), TaskError> {
        self.probe(Variation::Company, self.shard, usual, Start::COLD)?;
        let Some(open) = self.found.iter().position(Option::is_none) else { return Ok(()) };
        let (task, launcher) = (self.suspects[open].task, &self.launcher);
        let asking = launcher.worker.session.first_runs(launcher.project, vec![task], Some(task));
        let company = Handle::current().block_on(asking)?.into_iter().flat_map(|run| run.company);
        let company = company.map(|action| decode(&action)).collect::<Result<Vec<_>, _>>()?;
        let company: Vec<_> = company.iter().collect();
        if !company.is_empty() {
            let as_at_first = usual.without(Variation::Company);
            self.probe(Variation::Company, &company, &as_at_first, Start::COLD)?;
        }
        // A launch for each other first company would cost more than it could tell.
        if self.found[open].is_some() {
            for (found, suspect) in self.found.iter_mut().zip(self.suspects) {
                let is_untried = !company.contains(&self.shard[suspect.position]);
                *found = found.or(is_untried.then_some(Variation::Company));
            }
        }
        Ok(())
    }

    fn is_solved(&self) -> bool {
        self.found.iter().all(Option::is_some)
    }

    fn differing(&self, rebuilt: &Rebuilt) -> Vec<usize> {
        (0..rebuilt.len())
            .filter(|&at| rebuilt[at].is_some() && rebuilt[at] != self.control[at])
            .collect()
    }

    fn probe(
        &mut self,
        variation: Variation,
        specs: &[&BuildSpec],
        conditions: &Conditions,
        start: Start,
    ) -> Result<(), TaskError> {
        let rebuilt =
            self.rebuild(&format!("to vary the {variation}"), specs, conditions, start)?;
        for at in self.differing(&rebuilt) {
            self.found[at].get_or_insert(variation);
        }
        Ok(())
    }

    fn rebuild(
        &mut self,
        purpose: &str,
        specs: &[&BuildSpec],
        conditions: &Conditions,
        start: Start,
    ) -> Result<Rebuilt, TaskError> {
        self.launcher.note(format_args!("rebuilding {purpose}"));
        let made =
            self.launcher.launch(specs, conditions, start, &super::log::Log::default())?.made?;
        let mut by_action = BTreeMap::new();
        for (spec, made) in specs.iter().zip(made) {
            let mut bundles = BTreeMap::<BundleKey, Vec<Digest>>::new();
            for file in made? {
                let digest = bundlefarm_release::durable::digest_of_file(&file.location)?;
                bundles.entry(BundleKey::of(&file.output)).or_default().push(digest);
            }
            by_action.insert(spec.bundles.first().map(|bundle| &bundle.name), bundles);
        }
        let digests = |suspect: &Suspect| {
            let name = self.shard[suspect.position].bundles.first().map(|bundle| &bundle.name);
            Some(by_action.get(&name)?.get(&suspect.mismatch.bundle).cloned().unwrap_or_default())
        };
        Ok(self.suspects.iter().map(digests).collect())
    }
}
