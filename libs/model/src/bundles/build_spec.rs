//! What a builder is asked to make, and which workers can be asked.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use crate::{
    Arch, AssetPath, Builder, BuilderName, BundleName, Digest, Entry, Folder, Os, Platform, Setup,
    ShaderId, is_default,
};

/// All that a builder may depend on for one bundle or one unit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BuildSpec {
    pub builder: BuilderName,
    pub version: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub os: Option<Os>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub arch: Option<Arch>,
    pub platform: Platform,
    #[serde(default, skip_serializing_if = "is_default")]
    pub options: BTreeMap<String, serde_json::Value>,
    /// The project's own, on a local farm. Else the worker's is run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// With that command, the values of `env`. See [`crate::Host::env`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, Option<String>>,
    /// Without one, the command and values of the workers that may take it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Option<Setup>,
    /// The submitter's word for the files that are laid out but not keyed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    /// Where a whole-project builder leaves its bundles.
    #[serde(default, skip_serializing_if = "is_default")]
    pub outputs: Option<Folder>,
    /// Set with `outputs`. A run that counted each loose file as a bundle cannot be compared with
    /// one that does not, so the two must not share a key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub other_files: bool,
    /// It makes no bundle, but a [`crate::HashReport`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_hash_step: bool,
    /// It makes no bundle, but one cooked asset.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_cook: bool,
    /// What the hash step reported for every bundle.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hashes: Option<Digest>,
    /// The catalog needs the builder to report its assets' names and classes.
    #[serde(default, skip_serializing_if = "is_default")]
    pub describe: bool,
    /// The [`Part`] with the builder's declared inputs.
    pub inputs: Digest,
    pub bundles: Vec<WantedBundle>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WantedBundle {
    pub name: BundleName,
    pub file: AssetPath,
    /// The [`Part`] that describes it.
    pub part: Digest,
    /// Not in `part`, since the bundles that depend on this one do not need them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub materials: Option<Materials>,
    /// What the hash step reported of the files that this bundle uses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hashes: Option<Digest>,
}

/// Other bundles' materials, whose keywords decide how a Unity bundle's shaders are compiled.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Materials {
    pub paths: Vec<AssetPath>,
    /// The [`Part`] with their files.
    pub part: Digest,
}

impl WantedBundle {
    pub fn parts(&self) -> impl Iterator<Item = Digest> {
        [self.part].into_iter().chain(self.materials.as_ref().map(|it| it.part))
    }
}

/// Files and bundles, named by the hash of their JSON. Since it names the parts that it needs in
/// the same way, one digest keys a bundle's whole context at a cost that follows the change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Part {
    /// More than one only if they form a cycle.
    pub bundles: Vec<JobBundle>,
    pub files: Vec<Entry>,
    pub needs: Vec<Digest>,
}

impl Part {
    /// These parts and all that they need, each once, as far as `find` has them.
    pub fn closure<'a, T: AsRef<Self>>(
        roots: impl IntoIterator<Item = Digest>,
        find: impl Fn(&Digest) -> Option<&'a T>,
    ) -> Vec<(Digest, &'a T)> {
        let (mut pending, mut seen, mut found) =
            (Vec::from_iter(roots), HashSet::default(), vec![]);
        while let Some(digest) = pending.pop() {
            if let Some(part) = find(&digest).filter(|_| seen.insert(digest)) {
                pending.extend(&part.as_ref().needs);
                found.push((digest, part));
            }
        }
        found
    }
}

impl AsRef<Self> for Part {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// A bundle as a builder's job file describes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobBundle {
    pub name: BundleName,
    pub assets: Vec<AssetPath>,
    pub dependencies: Vec<BundleName>,
    /// Those of `assets` that other bundles hold too. Unity must not be given these by name.
    #[serde(default, skip_serializing_if = "is_default")]
    pub duplicates: Vec<AssetPath>,
    /// Shaders of the engine and its packages, which it holds for the other bundles.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shaders: Vec<ShaderId>,
    /// For a cook, those of its rule. One launch may serve several rules.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub options: Option<BTreeMap<String, serde_json::Value>>,
}

impl JobBundle {
    pub fn new(name: BundleName, assets: Vec<AssetPath>) -> Self {
        let (dependencies, duplicates, shaders) = Default::default();
        Self { name, assets, dependencies, duplicates, shaders, options: None }
    }
}

/// The queue knows a builder's task by the first word of its tools.
const PROJECT_COMMAND: &str = "builder commands from projects";
const ANY_PLATFORM: &str = "any platform";

impl BuildSpec {
    /// A worker must offer one of these.
    pub fn tools(&self) -> Vec<String> {
        let machine = machine(self.os, self.arch);
        if !self.command.is_empty() {
            return vec![format!("{PROJECT_COMMAND}{machine}")];
        }
        let tool = |platform| tool(&self.builder, &self.version, platform) + &machine;
        let tools = [tool(self.platform.as_str()), tool(ANY_PLATFORM)];
        match &self.setup {
            Some(setup) => tools.map(|tool| setup.narrow(&tool)).into(),
            None => tools.into(),
        }
    }

    /// The parts that it names itself.
    pub fn parts(&self) -> impl Iterator<Item = Digest> {
        self.bundles.iter().flat_map(WantedBundle::parts).chain([self.inputs])
    }
}

impl Builder {
    /// What a worker on this machine offers by having this builder.
    pub fn offers(&self, name: &BuilderName) -> Vec<String> {
        let mut platforms: Vec<_> = self.platforms.iter().map(Platform::as_str).collect();
        platforms.extend(self.platforms.is_empty().then_some(ANY_PLATFORM));
        let tools = platforms.into_iter().map(|platform| tool(name, &self.version, platform));
        tools.flat_map(|tool| on_this_machine(&tool, self.os, self.arch)).collect()
    }

    /// What the local farm's workers offer.
    pub fn project_command_offers() -> Vec<String> {
        on_this_machine(PROJECT_COMMAND, None, None)
    }
}

/// A builder's offer in its longest form, which names the machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FullOffer<'a> {
    /// Such as `builder unity "6000.0"`.
    pub builder: &'a str,
    pub machine: &'a str,
    /// `None` for any.
    pub platform: Option<&'a str>,
}

impl<'a> FullOffer<'a> {
    pub fn parse(tool: &'a str) -> Option<Self> {
        let (builder, rest) = tool.rsplit_once(" for ")?;
        let (platform, machine) = rest.split_once(" on ")?;
        let platform = (platform != ANY_PLATFORM).then_some(platform);
        machine.contains(" on ").then_some(Self { builder, machine, platform })
    }

    /// Whether one build could go to either, whatever it asks of the machine.
    pub fn overlaps(&self, other: &Self) -> bool {
        (self.builder, self.machine) == (other.builder, other.machine)
            && self.platform.zip(other.platform).is_none_or(|(own, other)| own == other)
    }
}

fn tool(name: &BuilderName, version: &str, platform: &str) -> String {
    let version = if version.is_empty() { String::new() } else { format!(" {version:?}") };
    format!("builder {name}{version} for {}", platform.to_ascii_lowercase())
}

fn machine(os: Option<Os>, arch: Option<Arch>) -> String {
    let words = os.map(Os::as_str).into_iter().chain(arch.map(Arch::as_str));
    words.map(|word| format!(" on {word}")).collect()
}

/// Once for each way in which a project may ask for the machine, or not.
fn on_this_machine(tool: &str, os: Option<Os>, arch: Option<Arch>) -> Vec<String> {
    let os = os.or(std::env::consts::OS.parse().ok());
    let arch = arch.or(std::env::consts::ARCH.parse().ok());
    let ways = [(None, None), (os, None), (None, arch), (os, arch)];
    ways.map(|(os, arch)| tool.to_owned() + &machine(os, arch)).into()
}
