//! Finding what a builder wrote, and holding it to the plan.

use std::collections::{BTreeSet, HashMap};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bundlefarm_catalogs::AssetObjects;
use bundlefarm_model::{
    AssetPath, BuildSpec, Folder, HashReport, JobBundle, WantedBundle, first_and_more, without_bom,
};
use bundlefarm_proto::{required, v1};
use serde::Deserialize;

use super::job::{Job, report_file};
use super::layout::locate;
use crate::error::TaskError;

/// A file that a builder wrote.
pub(super) struct BuiltFile {
    pub location: PathBuf,
    pub crc: Option<u32>,
    /// Without content or object.
    pub output: v1::Output,
}

/// What a builder may write to the job's `report`.
#[derive(Default, Deserialize)]
pub(super) struct Report {
    bundles: Vec<Reported>,
}

#[derive(Deserialize)]
struct Reported {
    name: String,
    assets: Option<Vec<String>>,
    dependencies: Option<Vec<String>>,
    error: Option<String>,
    crc: Option<u32>,
    seconds: Option<f64>,
    objects: Option<Vec<AssetObjects>>,
}

pub(super) fn collect(
    job: &Job<'_>,
    specs: &[&BuildSpec],
    project: &Path,
    job_folder: &Path,
    report: &Report,
) -> Vec<Result<Vec<BuiltFile>, TaskError>> {
    let reported: HashMap<_, _> = report.bundles.iter().map(|one| (&*one.name, one)).collect();
    let planned = |spec: &BuildSpec, slot: u32, wanted: &WantedBundle| {
        let reported = reported.get(wanted.name.as_str());
        let location = locate(&job_folder.join("out"), &wanted.file);
        let differs = reported.zip(job.bundles.get(&wanted.name)).and_then(|(a, b)| a.fault(b));
        match differs.or_else(|| lacks_content(&location).map(str::to_owned)) {
            Some(fault) => Err(TaskError::BadOutput(format!("{}: {fault}", wanted.name))),
            None => Ok(BuiltFile {
                location,
                crc: reported.and_then(|reported| reported.crc),
                output: v1::Output {
                    slot,
                    objects: spec
                        .describe
                        .then(|| objects(job, wanted, reported.copied()))
                        .transpose()?,
                    ..Default::default()
                },
            }),
        }
    };
    let of_spec = |spec: &&BuildSpec| match &spec.outputs {
        Some(folder) => discover(project, folder),
        None if spec.is_hash_step => {
            let step = required(spec.bundles.first(), "bundle")?;
            let file = planned(spec, 0, step)?;
            rewrite_hashes(&file.location, required(job.bundles.get(&step.name), "bundle")?)?;
            Ok(vec![file])
        }
        None => (0..).zip(&spec.bundles).map(|(slot, it)| planned(spec, slot, it)).collect(),
    };
    specs.iter().map(of_spec).collect()
}

/// As JSON that does not depend on the report's order, or on how it spells the assets' paths.
fn objects(
    job: &Job<'_>,
    wanted: &WantedBundle,
    reported: Option<&Reported>,
) -> Result<Vec<u8>, TaskError> {
    let objects = reported.and_then(|reported| reported.objects.as_ref());
    let assets = &required(job.bundles.get(&wanted.name), "bundle")?.assets;
    let wrong = |fault: &dyn std::fmt::Display| {
        TaskError::BadOutput(format!("{}: the builder's report {fault}", wanted.name))
    };
    if objects.is_none() && !assets.is_empty() {
        return Err(wrong(&"has no `objects` for the catalog, though the job has `describe`"));
    }
    let mut unreported: HashMap<_, _> = assets.iter().map(|it| (folded(it.as_str()), it)).collect();
    let as_planned = |objects: &AssetObjects| match unreported.remove(&folded(&objects.asset)) {
        Some(path) => Ok(AssetObjects { asset: path.to_string(), ..objects.clone() }),
        None => Err(wrong(&format_args!(
            "has `objects` of {}, which it names twice or the bundle does not hold",
            objects.asset
        ))),
    };
    let mut objects =
        objects.into_iter().flatten().map(as_planned).collect::<Result<Vec<_>, _>>()?;
    objects.sort_by(|a, b| a.asset.cmp(&b.asset));
    Ok(serde_json::to_vec(&objects)?)
}

impl Report {
    pub fn read(job_folder: &Path) -> Result<Self, TaskError> {
        let wrong = |cause: &dyn std::fmt::Display| {
            TaskError::BadOutput(format!("the builder's report cannot be read: {cause}"))
        };
        match fs_err::read_to_string(report_file(job_folder)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) => Err(wrong(&error)),
            // .NET writes a byte-order mark unless it is told not to.
            Ok(text) => serde_json::from_str(without_bom(&text)).map_err(|it| wrong(&it)),
        }
    }

    /// What each of the job's bundles took, as far as it says.
    pub fn seconds(&self, job: &Job<'_>) -> Vec<(String, f64)> {
        let names: BTreeSet<_> = job.bundles.keys().map(|name| name.as_str()).collect();
        let own = self.bundles.iter().filter(|bundle| names.contains(bundle.name.as_str()));
        own.filter_map(|bundle| Some((bundle.name.clone(), bundle.seconds?))).collect()
    }
}

/// Leaves a hash step's report in the farm's own form, so that equal hashes are equal bytes.
fn rewrite_hashes(file: &Path, step: &JobBundle) -> Result<(), TaskError> {
    let wrong = |cause: &dyn std::fmt::Display| {
        TaskError::BadOutput(format!("{}: its report cannot be read: {cause}", step.name))
    };
    if fs_err::metadata(file)?.len() > HashReport::MAX_BYTES {
        return Err(wrong(&format_args!("it has over {} MiB", HashReport::MAX_BYTES >> 20)));
    }
    let text = String::from_utf8(fs_err::read(file)?).map_err(|_| wrong(&"it is not UTF-8"))?;
    let report = HashReport::from_builder(&text, &step.assets).map_err(|cause| wrong(&cause))?;
    // The builder may have left a link, or a file that cannot be written to.
    fs_err::remove_file(file)?;
    Ok(fs_err::write(file, report.encode()?)?)
}

fn lacks_content(file: &Path) -> Option<&'static str> {
    match file.metadata() {
        Ok(found) if found.is_file() && found.len() > 0 => None,
        Ok(found) if found.is_file() => Some("the builder exited with 0 but its output is empty"),
        _ => Some("the builder exited with 0 but wrote no output"),
    }
}

impl Reported {
    fn fault(&self, planned: &JobBundle) -> Option<String> {
        if let Some(error) = self.error.as_ref().filter(|error| !error.is_empty()) {
            return Some(format!("the builder says: {error}"));
        }
        let assets = planned.assets.iter().map(AssetPath::as_str);
        let dependencies = planned.dependencies.iter().map(|name| name.as_str());
        let assets = self.assets.as_ref().and_then(|own| mismatch("packed", own, assets));
        assets.or_else(|| mismatch("depends on", self.dependencies.as_ref()?, dependencies))
    }
}

/// Engines change the letter case and the separators of paths.
fn folded(path: &str) -> String {
    path.replace('\\', "/").to_lowercase()
}

fn mismatch<'a>(
    verb: &str,
    reported: &[String],
    planned: impl Iterator<Item = &'a str>,
) -> Option<String> {
    let planned: Vec<_> = planned.collect();
    let only_in = |these: &[&str], others: &[&str]| {
        let others: BTreeSet<_> = others.iter().map(|path| folded(path)).collect();
        first_and_more(these.iter().filter(|path| !others.contains(&folded(path))))
    };
    let reported: Vec<_> = reported.iter().map(String::as_str).collect();
    let extra = only_in(&reported, &planned).map(|it| format!("it {verb} {it}, unlike the plan"));
    let missing = || Some(format!("it lacks {}, unlike the plan", only_in(&planned, &reported)?));
    extra.or_else(missing).map(|fault| format!("the builder reports that {fault}"))
}

/// A file that is part of no bundle is found with no bundle's name.
fn discover(project: &Path, outputs: &Folder) -> Result<Vec<BuiltFile>, TaskError> {
    let folder = locate(project, &outputs.0);
    let wrong = |problem: &dyn std::fmt::Display| {
        TaskError::BadOutput(format!("the builder exited with 0, but in {}: {problem}", outputs.0))
    };
    if !folder.is_dir() {
        return Err(wrong(&"there is no such folder"));
    }
    let found = bundlefarm_formats::find_bundles(&folder).map_err(|error| wrong(&error))?;
    let mut made = Vec::new();
    let mut add = |file: &AssetPath, found: v1::Found| {
        let output =
            v1::Output { file: file.to_string(), found: Some(found), ..Default::default() };
        made.push(BuiltFile { location: locate(&folder, file), crc: None, output });
    };
    for bundle in &found.bundles {
        if bundle.files.iter().all(|file| lacks_content(&locate(&folder, file)).is_some()) {
            return Err(wrong(&format_args!("{} is empty", bundle.name)));
        }
        let described = v1::Found {
            bundle: bundle.name.to_string(),
            dependencies: bundle.dependencies.iter().map(ToString::to_string).collect(),
            assets: bundle.assets.iter().map(ToString::to_string).collect(),
        };
        bundle.files.iter().for_each(|file| add(file, described.clone()));
    }
    for file in &found.other_files {
        add(file, v1::Found::default());
    }
    if found.bundles.is_empty() { Err(wrong(&"there are no bundles")) } else { Ok(made) }
}
