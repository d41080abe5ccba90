//! The bundles that an export has put inside the app, which only the engine can open.

use std::io::{self, Read};
use std::path::Path;

use bundlefarm_runtime::Package;
use godot::classes::FileAccess;
use godot::classes::file_access::ModeFlags;
use godot::tools::GFile;

#[derive(Debug)]
pub struct AppPackage;

impl Package for AppPackage {
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read + '_>> {
        let path = engine_path(path);
        if !FileAccess::file_exists(&path) {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(Box::new(GFile::open(&path, ModeFlags::READ)?))
    }
}

pub fn engine_path(path: &Path) -> String {
    path.to_string_lossy().replace('\\', "/")
}
