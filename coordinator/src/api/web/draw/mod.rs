//! Pictures. They are SVG with attributes, since the content security policy allows no inline style.

pub(super) mod difference;
pub(super) mod graph;
pub(super) mod heat;
pub(super) mod log;
mod tiles;
pub(super) mod timeline;
pub(super) mod treemap;
pub(super) mod trend;

use bundlefarm_model::AssetType;

/// Each picture is drawn for both, with this class and width. The style sheet shows one.
const SCREENS: [(&str, f64); 2] = [("wide", 1200.0), ("narrow", 360.0)];

/// The width of a letter in a label, on the generous side.
const LETTER_WIDTH: f64 = 7.0;

/// Each a class and what it stands for.
const COLOURS: [(&str, &str); 7] = [
    ("blue", "textures"),
    ("green", "scenes and prefabs"),
    ("amber", "models"),
    ("violet", "materials and shaders"),
    ("rose", "animation"),
    ("teal", "audio and video"),
    ("grey", "other"),
];

fn colour(asset_type: Option<AssetType>) -> &'static str {
    use AssetType::*;
    match asset_type {
        Some(Texture) => "blue",
        Some(Scene | Prefab) => "green",
        Some(Model) => "amber",
        Some(Material | Shader | ShaderVariants) => "violet",
        Some(Clip | Controller) => "rose",
        Some(Audio | Video) => "teal",
        _ => "grey",
    }
}
