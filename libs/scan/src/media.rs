//! File types that belong to no engine, and the facts that lints want from them.

use std::io;

use bundlefarm_model::{AssetPath, AssetType, Facts};
use serde::{Deserialize, Serialize};

use crate::companions::gltf_json;
use crate::content::Content;

pub(crate) fn lower_extension(path: &AssetPath) -> String {
    path.extension().to_ascii_lowercase()
}

/// `extension` is in lower case.
pub(crate) fn asset_type(extension: &str) -> AssetType {
    match extension {
        "png" | "jpg" | "jpeg" | "tga" | "tif" | "tiff" | "psd" | "psb" | "exr" | "hdr" | "bmp"
        | "gif" | "dds" | "ktx" | "ktx2" | "webp" | "svg" => AssetType::Texture,
        "fbx" | "obj" | "gltf" | "glb" | "dae" | "blend" | "3ds" | "max" | "ma" | "mb" => {
            AssetType::Model
        }
        "wav" | "mp3" | "ogg" | "aif" | "aiff" | "flac" | "opus" | "xm" | "it" | "s3m" => {
            AssetType::Audio
        }
        "mp4" | "mov" | "webm" | "avi" | "m4v" | "ogv" | "wmv" | "mpg" | "mpeg" => AssetType::Video,
        "ttf" | "otf" | "ttc" | "woff" | "woff2" => AssetType::Font,
        "glsl" | "hlsl" | "wgsl" | "vert" | "frag" | "spv" => AssetType::Shader,
        "txt" | "bytes" | "json" | "yaml" | "yml" | "xml" | "csv" | "tsv" | "md" | "html"
        | "htm" | "fnt" | "manifest" | "toml" | "ini" | "lua" => AssetType::Text,
        _ => AssetType::Other,
    }
}

/// [`Facts`] in a form that the stat cache can hold.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) enum FileFacts {
    #[default]
    None,
    Image(u32, u32),
    Rig(Box<Rig>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Rig {
    skin_bones: Vec<String>,
    node_names: Vec<String>,
}

impl FileFacts {
    pub fn rig(mut skin_bones: Vec<String>, mut node_names: Vec<String>) -> Self {
        for names in [&mut skin_bones, &mut node_names] {
            names.sort_unstable();
            names.dedup();
        }
        Self::Rig(Box::new(Rig { skin_bones, node_names }))
    }

    /// A file that is not what its extension says has no facts; judging it is the engine's job.
    pub fn read(extension: &str, content: &mut Content) -> io::Result<Self> {
        let facts = match extension {
            "gltf" | "glb" => gltf_rig(content)?,
            _ if asset_type(extension) == AssetType::Texture && !content.is_lfs_pointer() => {
                imagesize::reader_size(content.seekable()?).ok().and_then(|size| {
                    Some(Self::Image(size.width.try_into().ok()?, size.height.try_into().ok()?))
                })
            }
            _ => None,
        };
        Ok(facts.unwrap_or_default())
    }

    pub fn to_facts(&self) -> Facts {
        let mut facts = Facts::default();
        match self {
            Self::None => {}
            Self::Image(width, height) => facts.image_size = Some((*width, *height)),
            Self::Rig(rig) => {
                facts.skin_bones.clone_from(&rig.skin_bones);
                facts.node_names.clone_from(&rig.node_names);
            }
        }
        facts
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Gltf {
    nodes: Vec<GltfNode>,
    skins: Vec<GltfSkin>,
    animations: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct GltfNode {
    name: Option<String>,
    mesh: Option<usize>,
}

#[derive(Deserialize)]
struct GltfSkin {
    joints: Vec<usize>,
}

fn gltf_rig(content: &mut Content) -> io::Result<Option<FileFacts>> {
    let json = gltf_json(content)?;
    let Ok(gltf) = serde_json::from_reader::<_, Gltf>(json) else { return Ok(None) };
    let is_bare = gltf.nodes.iter().all(|node| node.mesh.is_none());
    if gltf.skins.is_empty() && gltf.animations.is_empty() && !is_bare {
        return Ok(None);
    }
    let joints = gltf.skins.iter().flat_map(|skin| &skin.joints);
    let bones = joints.filter_map(|&joint| gltf.nodes.get(joint)?.name.clone()).collect();
    Ok(Some(FileFacts::rig(bones, gltf.nodes.into_iter().filter_map(|node| node.name).collect())))
}
