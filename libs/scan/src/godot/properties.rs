//! The properties through which a resource, text or binary, needs a file that it does not list.

use bundlefarm_model::AssetPath;

use super::parse::Parsed;
use super::{links, script};

/// Of these, a string of any length matters.
pub(super) const WITH_CODE: [&str; 3] = ["script/source", "code", "expression"];

/// `class` is that of the resource whose property `key` holds the string.
pub(super) fn read(path: &AssetPath, (class, key): (&str, &str), text: &str, parsed: &mut Parsed) {
    let is_opened = match key {
        "script/source" => {
            script::read_script(path, text, parsed);
            false
        }
        "code" | "expression" => {
            script::read_shader(path, text, parsed);
            false
        }
        // Godot 3's fonts.
        "font_path" => true,
        // A built-in copy of an imported texture still reads the imported file.
        "load_path" => class.starts_with("Compressed") || class.starts_with("StreamTexture"),
        "file" => class.starts_with("VideoStream"),
        _ => false,
    };
    let target = if is_opened { links::hard(path, [text]) } else { links::mention(path, text) };
    parsed.references.extend(target);
}
