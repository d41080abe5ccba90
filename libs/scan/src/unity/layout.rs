//! What Unity makes of a path: whether it imports it, as what, and whether a player can hold it.

use std::io::ErrorKind;
use std::path::Path;

use bundlefarm_model::{AssetPath, AssetType, is_unity_plugin};

use crate::media;

const RAW_FOLDER: &str = "Assets/StreamingAssets";

pub(super) fn is_scanned(root: &Path, folder: &str, name: &str) -> bool {
    match folder {
        "" => matches!(name, "Assets" | "Packages" | "ProjectSettings"),
        "ProjectSettings" => is_imported(name) && strip_extension(name, "asset").is_some(),
        "Packages" => is_imported(name) && may_be_package(&root.join(folder).join(name)),
        _ => is_imported(name),
    }
}

/// What cannot be looked into counts, so that the walk names it.
fn may_be_package(folder: &Path) -> bool {
    match folder.join("package.json").symlink_metadata().map_err(|cause| cause.kind()) {
        Ok(manifest) => !manifest.is_dir(),
        Err(ErrorKind::NotFound) => !folder.exists(),
        Err(cause) => cause != ErrorKind::NotADirectory,
    }
}

pub(super) fn is_package_manifest(path: &AssetPath) -> bool {
    let folder = path.as_str().strip_suffix("/package.json");
    folder.and_then(|it| it.strip_prefix("Packages/")).is_some_and(|name| !name.contains('/'))
}

fn is_imported(name: &str) -> bool {
    !(name.starts_with('.')
        || name.ends_with('~')
        || name.eq_ignore_ascii_case("cvs")
        || strip_extension(name, "tmp").is_some())
}

/// The name without `.<extension>`, if it ends so in any letter case.
pub(super) fn strip_extension<'a>(name: &'a str, extension: &str) -> Option<&'a str> {
    let (stem, tail) = name.split_at_checked(name.len().checked_sub(extension.len())?)?;
    stem.strip_suffix('.').filter(|_| tail.eq_ignore_ascii_case(extension))
}

pub(super) fn is_project_setting(path: &str) -> bool {
    path.starts_with("ProjectSettings/")
}

/// False for `Assets` and a package's own folder, which have no meta.
pub(super) fn is_asset_folder(path: &AssetPath) -> bool {
    !matches!(path.folder(), "" | "Packages") && !is_project_setting(path.as_str())
}

pub(super) fn is_inside(path: &AssetPath, folder: &str) -> bool {
    let split = path.as_str().split_at_checked(folder.len());
    split.is_some_and(|(start, rest)| rest.starts_with('/') && start.eq_ignore_ascii_case(folder))
}

/// Copied into the player as it is, whatever it holds.
pub(super) fn is_raw(path: &AssetPath) -> bool {
    is_inside(path, RAW_FOLDER)
}

/// Whether a player holds all that is in the folder, for code to load by path.
pub(super) fn is_loaded_by_path(folder: &AssetPath) -> bool {
    folder.as_str().eq_ignore_ascii_case(RAW_FOLDER)
        || folder.file_name().eq_ignore_ascii_case("Resources")
}

fn folder_names(path: &AssetPath) -> impl Iterator<Item = &[u8]> {
    path.as_str().as_bytes().rsplit(|&byte| byte == b'/').skip(1)
}

/// `extension` is in lower case, here and below.
pub(super) fn ships(path: &AssetPath, extension: &str) -> bool {
    const NO_CONTENT: [&str; 4] = [
        "Assets/Editor Default Resources",
        "Assets/Gizmos",
        "Assets/AddressableAssetsData",
        // Manifests, Gradle files and Android's own resources.
        "Assets/Plugins/Android",
    ];
    let holds_no_content =
        |name: &[u8]| name.eq_ignore_ascii_case(b"Editor") || is_unity_plugin(name);
    is_raw(path)
        || !(is_code(extension)
            || matches!(extension, "preset" | "buildreport" | "unitypackage" | "scenetemplate")
            || is_package_manifest(path)
            || bundlefarm_model::is_native_library(path.file_name())
            || NO_CONTENT.iter().any(|folder| is_inside(path, folder))
            || folder_names(path).any(holds_no_content))
}

#[rustfmt::skip]
fn is_code(extension: &str) -> bool {
    matches!(
        extension,
        "cs" | "js" | "boo" | "asmdef" | "asmref" | "rsp" | "dll" | "exe" | "mdb" | "pdb" | "winmd"
            | "so" | "dylib" | "a" | "lib" | "aar" | "jar" | "jslib" | "jspre"
            | "c" | "cc" | "cpp" | "cxx" | "h" | "hpp" | "m" | "mm" | "swift" | "java" | "kt"
    )
}

pub(super) fn asset_type(extension: &str) -> AssetType {
    match extension {
        "unity" => AssetType::Scene,
        "prefab" => AssetType::Prefab,
        "mat" => AssetType::Material,
        "shader" | "shadergraph" | "shadersubgraph" | "compute" | "raytrace" | "cginc" => {
            AssetType::Shader
        }
        "shadervariants" => AssetType::ShaderVariants,
        "rendertexture" | "cubemap" | "spriteatlas" | "spriteatlasv2" => AssetType::Texture,
        "mesh" => AssetType::Model,
        "anim" => AssetType::Clip,
        "controller" | "overridecontroller" => AssetType::Controller,
        "fontsettings" => AssetType::Font,
        _ if is_code(extension) => AssetType::Script,
        _ => media::asset_type(extension),
    }
}

/// The commonest types that Unity itself serializes, whose references must not go unread.
pub(super) fn is_serialized(extension: &str) -> bool {
    matches!(
        extension,
        "unity" | "prefab" | "mat" | "asset" | "anim" | "controller" | "overridecontroller"
    )
}
