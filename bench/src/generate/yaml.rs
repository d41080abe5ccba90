//! Text assets and metas in Unity's form.

use bundlefarm_model::Guid;
use rand::Rng;
use rand::rngs::SmallRng;

use super::{Item, Kind};

/// Names every asset in `uses`, then grows to about `size` bytes.
pub fn asset<'a>(
    item: &Item,
    uses: impl Iterator<Item = &'a Item> + Clone,
    size: usize,
    rng: &mut SmallRng,
) -> Vec<u8> {
    let (class_id, class) = match item.kind {
        Kind::Material => (21, "Material"),
        Kind::Clip => (74, "AnimationClip"),
        Kind::Controller => (91, "AnimatorController"),
        _ => (114, "MonoBehaviour"),
    };
    let mut text = format!(
        "%YAML 1.1\n%TAG !u! tag:unity3d.com,2011:\n--- !u!{class_id} &{class_id}00000\n{class}:\n  \
         m_ObjectHideFlags: 0\n  m_Items:\n"
    );
    text.extend(uses.clone().map(|used| format!("  - {}\n", pointer(used))));
    let mut repeats = uses.cycle();
    while text.len() < size {
        text += &match (item.kind, repeats.next()) {
            (Kind::Scene | Kind::Prefab, Some(used)) => game_object(used, rng),
            _ => keyframe(rng),
        };
    }
    text.into_bytes()
}

fn pointer(target: &Item) -> String {
    let (file_id, source) = match target.kind {
        Kind::Scene => (102900000, 3),
        Kind::Prefab => (100100000, 3),
        Kind::Data => (11400000, 2),
        Kind::Material => (2100000, 2),
        Kind::Clip => (7400000, 2),
        Kind::Controller => (9100000, 2),
        Kind::Script => (11500000, 3),
        Kind::Shader => (4800000, 3),
        Kind::Png | Kind::Tga => (2800000, 3),
        Kind::Model => (4300000, 3),
    };
    format!("{{fileID: {file_id}, guid: {}, type: {source}}}", target.guid)
}

fn vector(rng: &mut SmallRng) -> String {
    let [x, y, z] = [(); 3].map(|()| rng.random_range(-50.0..50.0f32));
    format!("{{x: {x}, y: {y}, z: {z}}}")
}

fn game_object(used: &Item, rng: &mut SmallRng) -> String {
    let [object, transform, behaviour] = [(); 3].map(|()| rng.random::<u64>() >> 1);
    let (name, position, target) = (rng.random::<u8>(), vector(rng), pointer(used));
    let common = "  m_ObjectHideFlags: 0
  m_CorrespondingSourceObject: {fileID: 0}
  m_PrefabInstance: {fileID: 0}
  m_PrefabAsset: {fileID: 0}";
    format!(
        "--- !u!1 &{object}
GameObject:
{common}
  m_Component:
  - component: {{fileID: {transform}}}
  - component: {{fileID: {behaviour}}}
  m_Layer: 0
  m_Name: Part {name}
  m_TagString: Untagged
  m_IsActive: 1
--- !u!4 &{transform}
Transform:
{common}
  m_GameObject: {{fileID: {object}}}
  m_LocalRotation: {{x: 0, y: 0, z: 0, w: 1}}
  m_LocalPosition: {position}
  m_LocalScale: {{x: 1, y: 1, z: 1}}
  m_Children: []
--- !u!114 &{behaviour}
MonoBehaviour:
{common}
  m_GameObject: {{fileID: {object}}}
  m_Enabled: 1
  target: {target}
"
    )
}

fn keyframe(rng: &mut SmallRng) -> String {
    format!(
        "  - serializedVersion: 3
    time: {}
    value: {}
    inSlope: {{x: 0, y: 0, z: 0}}
    outSlope: {{x: 0, y: 0, z: 0}}
    tangentMode: 0
    weightedMode: 0
",
        f32::from(rng.random::<u8>()) / 30.0,
        vector(rng)
    )
}

/// `kind` is `None` for a folder.
pub fn meta(guid: Guid, kind: Option<Kind>) -> String {
    let importer = match kind {
        None => "folderAsset: yes\nDefaultImporter:\n",
        Some(Kind::Png | Kind::Tga) => TEXTURE_IMPORTER,
        Some(Kind::Model) => "ModelImporter:\n  serializedVersion: 22200\n",
        Some(Kind::Script) => "MonoImporter:\n  defaultReferences: []\n  icon: {instanceID: 0}\n",
        Some(_) => "NativeFormatImporter:\n",
    };
    format!(
        "fileFormatVersion: 2\nguid: {guid}\n{importer}  externalObjects: {{}}\n  userData: \n  \
         assetBundleName: \n  assetBundleVariant: \n"
    )
}

const TEXTURE_IMPORTER: &str = "TextureImporter:
  internalIDToNameTable: []
  serializedVersion: 12
  mipmaps:
    mipMapMode: 0
    enableMipMap: 1
    sRGBTexture: 1
  isReadable: 0
  streamingMipmaps: 0
  textureSettings:
    filterMode: 1
    aniso: 1
    wrapU: 0
    wrapV: 0
  platformSettings:
  - serializedVersion: 3
    buildTarget: DefaultTexturePlatform
    maxTextureSize: 2048
    textureFormat: -1
    textureCompression: 1
    compressionQuality: 50
    overridden: 0
";
