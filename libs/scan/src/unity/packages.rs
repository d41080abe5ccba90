//! Tells a reference into an absent registry package from a broken one, as far as a checkout can.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use bundlefarm_model::{AssetPath, Guid};
use serde::{Deserialize, Serialize};

use super::layout::is_package_manifest;
use super::links::Provider;
use crate::content::without_bom;

pub(super) const ADDRESSABLES: &str = "com.unity.addressables";

/// What a scan needs to know of the packages that the project asks for.
#[derive(Serialize, Deserialize)]
pub(super) struct Packages {
    pub some_are_absent: bool,
    pub warnings: Vec<String>,
    pub addressables_version: Option<String>,
    pub yooasset_version: Option<String>,
}

impl Packages {
    pub const FILE: &str = "Packages/manifest.json";

    pub fn read(root: &Path) -> Self {
        let manifest = Manifest::read(root);
        Self {
            warnings: manifest.iter().flat_map(|manifest| manifest.unscanned(root)).collect(),
            some_are_absent: manifest.is_none_or(|manifest| manifest.has_absent_packages()),
            addressables_version: version(root, ADDRESSABLES),
            yooasset_version: version(root, "com.tuyoogame.yooasset"),
        }
    }

    /// Whether [`Self::read`] may look at the path.
    pub fn depend_on(path: &AssetPath) -> bool {
        path.as_str() == "Packages" || path.folder() == "Packages" || is_package_manifest(path)
    }
}

#[derive(Deserialize)]
struct Manifest {
    dependencies: BTreeMap<String, serde_json::Value>,
}

impl Manifest {
    fn read(root: &Path) -> Option<Self> {
        let text = fs::read(root.join("Packages").join("manifest.json")).ok()?;
        serde_json::from_slice(without_bom(&text)).ok()
    }

    fn has_absent_packages(&self) -> bool {
        // Modules are switches for parts of the engine, and hold no assets.
        self.dependencies.keys().any(|name| !name.starts_with("com.unity.modules."))
    }

    /// A line for each package that is a folder on this disk, yet not among the scanned ones.
    fn unscanned(&self, root: &Path) -> impl Iterator<Item = String> {
        self.dependencies.iter().filter_map(move |(name, source)| {
            let folder =
                source.as_str()?.strip_prefix("file:").filter(|it| !it.ends_with(".tgz"))?;
            let packages = root.join("Packages");
            let is_embedded = !folder.trim_start_matches("./").trim_end_matches('/').contains('/');
            let problem = match packages.join(folder).join("package.json").is_file() {
                true if is_embedded || packages.join(name).exists() => return None,
                true => "is not scanned; link it into Packages to bundle its assets",
                false => "holds no package",
            };
            Some(format!("Packages/manifest.json takes {name} from {folder}, which {problem}"))
        })
    }
}

/// That of its embedded copy, else what the project asks for, else what another package does. It
/// may be a Git address or a folder instead.
fn version(root: &Path, package: &str) -> Option<String> {
    let at = |file: &str, pointer: &str| {
        let text = fs::read(root.join("Packages").join(file)).ok()?;
        let json: serde_json::Value = serde_json::from_slice(without_bom(&text)).ok()?;
        Some(json.pointer(pointer)?.as_str()?.to_owned())
    };
    at(&format!("{package}/package.json"), "/version")
        .or_else(|| at("manifest.json", &format!("/dependencies/{package}")))
        .or_else(|| at("packages-lock.json", &format!("/dependencies/{package}/version")))
}

/// From a `package.json`.
pub(super) fn name(text: &[u8]) -> Option<String> {
    let package: serde_json::Value = serde_json::from_slice(without_bom(text)).ok()?;
    Some(package["name"].as_str()?.to_owned())
}

/// Packages bring code, shaders and settings objects; art is nearly always the project's own.
/// A main object's file id is its class id times 100,000.
pub(super) fn provider(field: &[u8], file_id: &[u8]) -> Provider {
    const SCRIPT: &[u8] = b"11500000";
    const SCRIPTABLE_OBJECT: &[u8] = b"11400000";
    const SHADER: &[u8] = b"4800000";
    const COMPUTE_SHADER: &[u8] = b"7200000";
    const SHADER_GRAPH: &[u8] = b"-6465566751694194690";
    match (field, file_id) {
        (_, SCRIPT | SCRIPTABLE_OBJECT | SHADER | COMPUTE_SHADER | SHADER_GRAPH) => {
            Provider::Package
        }
        // A class in a DLL, such as the UI assembly that older Editors bring.
        (b"m_Script", _) => Provider::Engine,
        (b"m_Shader" | b"m_Icon" | b"icon" | b"m_ActionsAsset", _) => Provider::Package,
        // The Input System's default actions.
        _ if field.starts_with(b"m_") && field.ends_with(b"Action") => Provider::Package,
        _ => Provider::Nobody,
    }
}

/// Package art that the Editor itself puts into new objects.
pub(super) fn is_stock_art(guid: Guid) -> bool {
    const STOCK_ART: [u128; 6] = [
        0x31321ba15b8f8eb4c954353edc038b1d, // Universal Render Pipeline: Lit
        0xe823cd5b5d27c0f4b8256e7c12ee3e6d, // ParticlesUnlit
        0xa97c105638bdf8b4a8650670310a4cd3, // Sprite-Lit-Default
        0x73c176f402d2c2f4d929aa5da7585d17, // High Definition Render Pipeline: default material
        0x311925a002f4447b3a28927169b83ea6, // 2D Sprite: square
        0xa86470a33a6bf42c4b3595704624658b, // circle
    ];
    STOCK_ART.contains(&u128::from_be_bytes(guid.0))
}
