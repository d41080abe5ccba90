//! An exported Godot game: the files and project settings in its own pack.

mod binary_settings;
mod text_settings;

use std::collections::HashMap;
use std::io;
use std::path::Path;

use bundlefarm_model::{App, Digest, GodotUid, is_native_library};
pub use text_settings::parse_project_settings;

use super::input::Fields;
use super::{BundleFile, Detail, Fault, Index, Item, ReadError, pck};

/// For the settings, the uid cache and each extension's description.
const MAX_TABLE_BYTES: u64 = 64 << 20;
/// Of arrays, dictionaries and objects in a setting.
const MAX_DEPTH: u32 = 64;

/// `path` is the game's `.pck`, or an executable that embeds it.
pub fn read_app(path: &Path) -> Result<App, ReadError> {
    let mut app = read_pack(path).map_err(|fault| fault.of(path))?;
    add_libraries(&mut app, path).map_err(|error| Fault::Io(error).of(path))?;
    Ok(app)
}

fn read_pack(path: &Path) -> Result<App, Fault> {
    let (file, mut index) = (BundleFile::open(path)?, Index::default());
    let engine = pck::read_directory(&file, pack_start(&file)?, &mut index)?;
    let read = |item: &Item| {
        if item.method.is_opaque() || item.size > MAX_TABLE_BYTES {
            let problem = format!("its {} is encrypted, or larger than 64 MiB", item.name);
            return Err(Fault::Unsupported(problem));
        }
        file.fields("a file", item.offset, item.size)?.bytes(item.size)
    };
    let find = |name: &str| index.items.iter().find(|item| item.name == name);

    let Some(settings) = find("project.binary") else {
        let problem = "it has no project.binary, so it is not the pack that a game starts from";
        return Err(Fault::Unsupported(problem.into()));
    };
    let mut settings = binary_settings::parse(&read(settings)?, settings.offset, engine.0)?;
    if let Some(cache) = find(".godot/uid_cache.bin").or_else(|| find("godot/uid_cache.bin")) {
        let paths = uid_paths(&read(cache)?, cache.offset)?;
        let path_of = |uid: GodotUid| paths.get(&uid.0).cloned();
        settings.values_mut().for_each(|value| GodotUid::replace_in(value, &path_of));
    }

    let mut app = App { name: path.display().to_string(), engine, settings, ..App::default() };
    for item in index.items.iter().filter(|item| item.detail != Detail::Deletion) {
        app.files.insert(item.name.clone());
        if item.name.ends_with(".gdextension") {
            app.native.insert(item.name.clone(), Digest::of(&read(item)?));
        }
    }
    Ok(app)
}

/// An executable ends with the size of the pack that it embeds, and the pack's mark.
fn pack_start(file: &BundleFile) -> Result<u64, Fault> {
    let is_mark =
        |at| file.fields_from("", at).and_then(|mut it| it.array()).ok() == Some(*b"GDPC");
    let embedded = || {
        let end = file.size.checked_sub(12).filter(|end| is_mark(end + 8))?;
        end.checked_sub(file.fields_from("", end).ok()?.u64().ok()?)
    };
    let start = [Some(0), embedded()].into_iter().flatten().find(|&start| is_mark(start));
    start.ok_or_else(|| Fault::Unsupported("it is no Godot pack, and embeds none".into()))
}

fn uid_paths(cache: &[u8], offset: u64) -> Result<HashMap<u64, String>, Fault> {
    let mut fields = Fields::new(cache, "the uid cache", offset, cache.len() as u64);
    let rows = 0..fields.u32()?;
    let row = |_| {
        let (uid, length) = (fields.u64()?, fields.u32()?);
        Ok((uid, fields.name(length.into())?))
    };
    rows.map(row).collect()
}

/// An export copies native libraries beside the executable.
fn add_libraries(app: &mut App, pack: &Path) -> io::Result<()> {
    let pack = std::path::absolute(pack)?;
    for entry in std::fs::read_dir(pack.parent().unwrap_or(&pack))? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if is_native_library(&name) && path.is_file() {
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(std::fs::File::open(&path)?)?;
            app.native.insert(name.into_owned(), hasher.finalize().into());
        }
    }
    Ok(())
}
