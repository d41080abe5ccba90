//! From actions to what a builder is given: its files and its job description.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use bundlefarm_model::{
    AssetPath, BuildSpec, BundleName, Digest, JobBundle, Part, Platform, ProjectId,
};
use serde::Serialize;

use super::layout::{Files, locate};
use crate::error::TaskError;
use crate::session::Session;

#[derive(Default)]
pub(super) struct Parts(HashMap<Digest, Part>);

impl Parts {
    /// Fetches these parts and all that they need. Each is filed under its own hash.
    pub async fn fetch(
        &mut self,
        session: &Session,
        project: ProjectId,
        mut wanted: BTreeSet<Digest>,
    ) -> Result<(), TaskError> {
        let mut fetched = HashMap::new();
        loop {
            wanted.retain(|digest| !self.0.contains_key(digest) && !fetched.contains_key(digest));
            if wanted.is_empty() {
                self.0.extend(fetched);
                return Ok(());
            }
            let asked = Vec::from_iter(std::mem::take(&mut wanted));
            for json in session.parts(project, &asked, true).await? {
                let part: Part = serde_json::from_slice(&json)?;
                wanted.extend(&part.needs);
                fetched.insert(Digest::of(&json), part);
            }
            if let Some(&lost) = asked.iter().find(|digest| !fetched.contains_key(digest)) {
                return Err(TaskError::NoPart(lost));
            }
        }
    }

    fn closure(&self, roots: impl Iterator<Item = Digest>) -> Vec<&Part> {
        let found = Part::closure(roots, |digest| self.0.get(digest));
        found.into_iter().map(|(_, part)| part).collect()
    }
}

pub(super) struct Job<'a> {
    specs: &'a [&'a BuildSpec],
    pub files: Files<'a>,
    /// To be written or not.
    pub bundles: BTreeMap<&'a BundleName, &'a JobBundle>,
}

/// The file that `$BUNDLEFARM_JOB` names.
#[derive(Serialize)]
struct Description<'a> {
    platform: Option<&'a Platform>,
    options: Option<&'a BTreeMap<String, serde_json::Value>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    describe: bool,
    bundles: Vec<RequestedBundle<'a>>,
    context: Vec<&'a JobBundle>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hashes: Option<RequestedHashes<'a>>,
    report: PathBuf,
}

#[derive(Serialize)]
struct RequestedHashes<'a> {
    files: &'a [AssetPath],
    output: PathBuf,
}

#[derive(Serialize)]
struct RequestedBundle<'a> {
    #[serde(flatten)]
    bundle: &'a JobBundle,
    #[serde(skip_serializing_if = "Option::is_none")]
    materials: Option<&'a [AssetPath]>,
    output: PathBuf,
}

pub(super) fn report_file(job_folder: &Path) -> PathBuf {
    job_folder.join("report.json")
}

impl<'a> Job<'a> {
    pub fn new(specs: &'a [&'a BuildSpec], parts: &'a Parts, unkeyed: Option<Digest>) -> Self {
        let named = parts.closure(specs.iter().flat_map(|spec| spec.parts()));
        let files = |parts: &[&'a Part]| -> Files<'a> {
            parts.iter().flat_map(|part| &part.files).map(|it| (it.path.as_str(), it)).collect()
        };
        let (keyed, mut all) = (files(&named), files(&parts.closure(unkeyed.into_iter())));
        all.extend(&keyed);
        let bundles = named.iter().flat_map(|part| &part.bundles).map(|it| (&it.name, it));
        Self { specs, files: all, bundles: bundles.collect() }
    }

    pub fn describe(&self, job_folder: &Path, reversed: bool) -> serde_json::Result<Vec<u8>> {
        let (mut context, out) = (self.bundles.clone(), job_folder.join("out"));
        let to_write = self.specs.iter().flat_map(|spec| &spec.bundles).filter_map(|wanted| {
            Some(RequestedBundle {
                bundle: context.remove(&wanted.name)?,
                materials: wanted.materials.as_ref().map(|it| &it.paths[..]),
                output: locate(&out, &wanted.file),
            })
        });
        let mut bundles: Vec<_> = to_write.collect();
        // A launch serves one build, and a step is that build's only action for its builder.
        let step = bundles.pop_if(|_| self.specs.iter().all(|spec| spec.is_hash_step));
        let hashes = step.map(|it| RequestedHashes { files: &it.bundle.assets, output: it.output });
        bundles.sort_by_key(|one| &one.bundle.name);
        if reversed {
            bundles.reverse();
        }
        serde_json::to_vec_pretty(&Description {
            platform: self.specs.first().map(|spec| &spec.platform),
            options: self.specs.first().map(|spec| &spec.options),
            describe: self.specs.iter().any(|spec| spec.describe),
            bundles,
            context: context.into_values().collect(),
            hashes,
            report: report_file(job_folder),
        })
    }
}
