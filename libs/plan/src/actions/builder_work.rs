//! The actions of the bundles that builders make, and the parts that those actions name.

use std::collections::{BTreeMap, BTreeSet};

use bundlefarm_model::{
    Action, AssetPath, BuildSpec, BuilderName, BundleIndex, CatalogKind, Cooks, Digest, Entry,
    Graph, Hashes, JobBundle, Materials, Part, Plan, PlannedAction, PlannedBundle, Reason, Rules,
    SourceFile, WantedBundle,
};
use foldhash::{HashMap, HashSet};

use crate::PlanError;
use crate::actions::builder_files::FileUse::{Hashed, InProject, Keyed, Support, Unkeyed};
use crate::actions::builder_files::{FileUse, FileUses, authored};
use crate::actions::cook_work::ClaimedCook;
use crate::actions::hashes::{HashedFiles, step_bundle};
use crate::engines;
use crate::entries::entry;
use crate::placement::index::cycles_lowest_first;

#[derive(Default)]
pub struct BuilderWork {
    pub actions: Vec<PlannedAction>,
    pub unkeyed: BTreeMap<BuilderName, UnkeyedParts>,
    /// The hashes that the actions are keyed on, which the farm must know to be the steps' own.
    pub reported: Vec<Reported>,
    /// The same for the cooked files that they pack.
    pub cooks: Vec<ClaimedCook>,
    parts: HashMap<Digest, EncodedPart>,
}

pub struct Reported {
    pub builder: BuilderName,
    /// The hash step of these very files.
    pub step: PlannedAction,
    /// Of the output that the submitter says it had.
    pub report: Digest,
}

/// A builder's files that are laid out but not keyed.
#[derive(Clone, Copy)]
pub struct UnkeyedParts {
    pub all: Digest,
    /// Those of them that a cold verification sees.
    pub cold: Digest,
    /// Those of these that no hash step speaks for. A verdict holds only while they stand.
    pub support: Digest,
}

pub struct EncodedPart {
    pub part: Part,
    pub json: Vec<u8>,
}

impl AsRef<Part> for EncodedPart {
    fn as_ref(&self) -> &Part {
        &self.part
    }
}

impl BuilderWork {
    pub fn new(graph: &Graph, rules: &Rules, plan: &Plan) -> Result<Self, PlanError> {
        let mut work = Self::default();
        if rules.hashes == Hashes::Wanted {
            for name in rules.config.hashing_builders() {
                let uses = FileUses::of(graph, &rules.config.builders[name])?;
                let mut step = work.hash_step(graph, rules, name, &uses)?;
                step.bundles.extend(plan.find(name.hash_step()?.as_str()));
                work.actions.push(step);
                work.lay_out(graph, name, &uses, &[], &[InProject, Unkeyed])?;
            }
            return Ok(work);
        }
        if !rules.config.cooks.is_empty() {
            work.add_cooks(graph, rules, plan)?;
        }
        let sets = sets_by_builder(plan)?;
        if sets.is_empty() || rules.cooks == Cooks::Wanted {
            return Ok(work);
        }
        let parts = work.add_bundles(graph, rules, plan)?;
        let materials = work.add_materials(graph, rules, plan)?;
        for (name, builder) in &rules.config.builders {
            let Some(sets) = sets.get(name) else { continue };
            let uses = FileUses::of(graph, builder)?;
            let mut spec = work.common_spec(graph, rules, name, uses.files(&[Keyed, InProject]))?;
            work.lay_out(graph, name, &uses, &[Hashed], &[Unkeyed])?;
            let mut hashes = Vec::new();
            if !builder.hashed.is_empty() {
                let report = rules.hashes.of(name);
                let hashed = HashedFiles::new(graph, &uses.assets(&[Hashed]), report)?;
                // No plan tells which of them a whole-project builder uses.
                let for_all: &[_] =
                    if builder.outputs.is_some() { &[Keyed, InProject, Hashed] } else { &[Keyed] };
                spec.hashes = Some(hashed.common(uses.assets(for_all))?);
                hashes = hashed.by_bundle(rules, plan);
                if let Some(report) = report {
                    let step = work.hash_step(graph, rules, name, &uses)?;
                    let report = Digest::of(&report.encode()?);
                    work.reported.push(Reported { builder: name.clone(), step, report });
                }
            }
            work.actions.extend(sets.iter().map(|set| {
                let wanted = set.iter().map(|&bundle| WantedBundle {
                    name: plan[bundle].name.clone(),
                    file: plan[bundle].file.clone(),
                    part: parts[bundle.get()],
                    materials: materials.get(&bundle).cloned(),
                    hashes: hashes.get(bundle.get()).copied().flatten(),
                });
                let spec = BuildSpec { bundles: wanted.collect(), ..spec.clone() };
                PlannedAction { action: Action::Build(Box::new(spec)), bundles: set.clone() }
            }));
        }
        Ok(work)
    }

    /// These parts and all that they need, each once.
    pub fn closure(&self, roots: impl Iterator<Item = Digest>) -> Vec<(Digest, &EncodedPart)> {
        Part::closure(roots, |digest| self.parts.get(digest))
    }

    /// Bytes of the bundles' own files.
    pub fn cost(&self, spec: &BuildSpec) -> u64 {
        let parts = spec.bundles.iter().filter_map(|bundle| self.parts.get(&bundle.part));
        let files = parts.flat_map(|encoded| &encoded.part.files);
        files.fold(0, |sum, file| sum.saturating_add(file.size))
    }

    pub(super) fn add(&mut self, part: Part) -> Result<Digest, PlanError> {
        let json = serde_json::to_vec(&part)?;
        let digest = Digest::of(&json);
        self.parts.insert(digest, EncodedPart { part, json });
        Ok(digest)
    }

    /// A part for each cycle of bundles and each bundle outside one. Returns them by bundle.
    fn add_bundles(
        &mut self,
        graph: &Graph,
        rules: &Rules,
        plan: &Plan,
    ) -> Result<Vec<Digest>, PlanError> {
        let mut parts = vec![Digest([0; 32]); plan.bundles.len()];
        // Its files are its inputs, and it is told of no bundles.
        if rules.config.whole_project_builder().is_some() {
            parts.fill(self.add(Part::default())?);
            return Ok(parts);
        }
        for members in cycles_lowest_first(plan) {
            let bundles = || members.iter().map(|&member| &plan[member]);
            let described = bundles().map(|bundle| JobBundle {
                name: bundle.name.clone(),
                assets: bundle.assets.iter().map(|&asset| graph[asset].path.clone()).collect(),
                dependencies: bundle.dependencies.iter().map(|&to| plan[to].name.clone()).collect(),
                duplicates: (bundle.assets.iter().zip(&bundle.reasons))
                    .filter(|(_, reason)| **reason == Reason::Duplicated)
                    .map(|(&asset, _)| graph[asset].path.clone())
                    .collect(),
                shaders: bundle.origin.shaders.clone(),
                options: None,
            });
            let own = Vec::from_iter(bundles().flat_map(|bundle| bundle.assets.iter().copied()));
            let inputs = engines::of(rules).unbundled_inputs(graph, &own);
            let assets = own.into_iter().chain(inputs).map(|asset| &graph[asset]);
            let outside = bundles().flat_map(|bundle| &bundle.dependencies);
            let outside = outside.filter(|other| members.binary_search(other).is_err());
            let needs: BTreeSet<_> = outside.map(|other| parts[other.get()]).collect();
            let digest = self.add(Part {
                bundles: described.collect(),
                files: with_folder_sidecars(graph, assets.flat_map(authored)),
                needs: needs.into_iter().collect(),
            })?;
            members.iter().for_each(|member| parts[member.get()] = digest);
        }
        Ok(parts)
    }

    /// For each bundle with a shader that other bundles' materials use.
    fn add_materials(
        &mut self,
        graph: &Graph,
        rules: &Rules,
        plan: &Plan,
    ) -> Result<HashMap<BundleIndex, Materials>, PlanError> {
        let mut by_bundle = HashMap::default();
        for (bundle, materials) in engines::of(rules).outside_materials(graph, plan) {
            let assets = materials.iter().map(|&material| &graph[material]);
            let files = with_folder_sidecars(graph, assets.clone().flat_map(authored));
            let part = self.add(Part { files, ..Part::default() })?;
            let paths = assets.map(|asset| asset.path.clone()).collect();
            by_bundle.insert(bundle, Materials { paths, part });
        }
        Ok(by_bundle)
    }

    /// With no bundles of the plan.
    fn hash_step(
        &mut self,
        graph: &Graph,
        rules: &Rules,
        builder: &BuilderName,
        uses: &FileUses<'_>,
    ) -> Result<PlannedAction, PlanError> {
        let PlannedBundle { name, file, .. } = step_bundle(builder)?;
        let assets = uses.assets(&[Hashed]).into_iter().map(|at| graph[at].path.clone()).collect();
        let bundles = vec![JobBundle::new(name.clone(), assets)];
        let part = self.add(Part { bundles, ..Part::default() })?;
        let common = self.common_spec(graph, rules, builder, uses.files(&[Keyed, Hashed]))?;
        let spec = BuildSpec {
            is_hash_step: true,
            outputs: None,
            other_files: false,
            describe: false,
            bundles: vec![WantedBundle { name, file, part, materials: None, hashes: None }],
            ..common
        };
        Ok(PlannedAction { action: Action::Build(Box::new(spec)), bundles: Vec::new() })
    }

    /// Besides its keyed and support files, any launch gets `cold`, and a first build also `warm`.
    pub(super) fn lay_out(
        &mut self,
        graph: &Graph,
        builder: &BuilderName,
        uses: &FileUses<'_>,
        cold: &[FileUse],
        warm: &[FileUse],
    ) -> Result<(), PlanError> {
        let mut part = |more: &[FileUse]| {
            let files = uses.files(&[Support]).chain(uses.files(more));
            self.add_files(with_folder_sidecars(graph, files))
        };
        let (all, cold, support) = (part(&[cold, warm].concat())?, part(cold)?, part(&[])?);
        self.unkeyed.insert(builder.clone(), UnkeyedParts { all, cold, support });
        Ok(())
    }

    pub(super) fn common_spec<'a>(
        &mut self,
        graph: &'a Graph,
        rules: &Rules,
        name: &BuilderName,
        keyed: impl Iterator<Item = &'a SourceFile>,
    ) -> Result<BuildSpec, PlanError> {
        let builder = &rules.config.builders[name];
        let fingerprint = match (builder.support.is_empty(), &rules.fingerprint) {
            (true, _) => None,
            (false, None) => return Err(PlanError::NoFingerprint(name.clone())),
            (false, given) => given.clone(),
        };
        Ok(BuildSpec {
            builder: name.clone(),
            version: builder.version.clone(),
            os: builder.os,
            arch: builder.arch,
            platform: rules.platform.clone(),
            options: builder.options.clone(),
            command: builder.command.clone(),
            // The farm knows these, and the project does not.
            env: BTreeMap::new(),
            setup: None,
            fingerprint,
            outputs: builder.outputs.clone(),
            describe: rules.config.catalog == Some(CatalogKind::Addressables),
            other_files: builder.outputs.is_some(),
            is_hash_step: false,
            is_cook: false,
            hashes: None,
            inputs: self.add_files(with_folder_sidecars(graph, keyed))?,
            bundles: Vec::new(),
        })
    }

    /// Cut where the paths' hashes say, so that a changed file makes one small new part.
    fn add_files(&mut self, files: Vec<Entry>) -> Result<Digest, PlanError> {
        let runs =
            files.split_inclusive(|file| Digest::of(file.path.as_str().as_bytes()).0[0] == 0);
        let needs = runs.map(|run| self.add(Part { files: run.to_vec(), ..Part::default() }));
        let needs = needs.collect::<Result<_, _>>()?;
        self.add(Part { needs, ..Part::default() })
    }
}

/// Units and single bundles.
fn sets_by_builder(plan: &Plan) -> Result<HashMap<&BuilderName, Vec<Vec<BundleIndex>>>, PlanError> {
    let in_unit: HashSet<_> = plan.units.iter().flatten().collect();
    let alone =
        plan.iter().filter(|(at, one)| one.origin.builder.is_some() && !in_unit.contains(at));
    let mut sets = HashMap::<_, Vec<_>>::default();
    for set in alone.map(|(at, _)| vec![at]).chain(plan.units.iter().cloned()) {
        let Some(first) = set.first().map(|&first| &plan[first]) else { continue };
        if let Some(&other) =
            set.iter().find(|&&at| plan[at].origin.builder != first.origin.builder)
        {
            return Err(PlanError::MixedUnit(first.name.clone(), plan[other].name.clone()));
        }
        if let Some(builder) = &first.origin.builder {
            sets.entry(builder).or_default().push(set);
        }
    }
    Ok(sets)
}

/// Sorted. Without a folder's `.meta`, Unity would give the folder a random guid.
fn with_folder_sidecars<'a>(
    graph: &'a Graph,
    files: impl Iterator<Item = &'a SourceFile>,
) -> Vec<Entry> {
    let (mut all, mut folders) = (BTreeMap::<&AssetPath, _>::new(), HashSet::default());
    for file in files {
        all.insert(&file.path, file);
        let path = file.path.as_str();
        let ancestors = path.rmatch_indices('/').map(|(slash, _)| &path[..slash]);
        let new = ancestors.take_while(|&folder| folders.insert(folder));
        let sidecars =
            new.filter_map(|folder| graph.find(folder)).flat_map(|at| authored(&graph[at]));
        all.extend(sidecars.map(|sidecar| (&sidecar.path, sidecar)));
    }
    all.into_values().map(entry).collect()
}
