//! Bundles as some other tool would write them.

use std::io::{Cursor, Write};

use serde_json::Value;
use zip::write::SimpleFileOptions;

use super::Sandbox;
use super::sandbox::Outcome;

/// Stored, in the order given.
pub fn zip_of(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default()
        .compression_method(zip::CompressionMethod::Stored)
        .last_modified_time(zip::DateTime::default());
    for (name, content) in entries {
        zip.start_file(*name, options).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

pub fn id_of(build: &Value) -> String {
    build["id"].as_str().unwrap().to_owned()
}

impl Sandbox {
    /// Runs a command line whose arguments hold no spaces.
    pub fn line(&self, line: &str) -> Outcome {
        self.run(&line.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    pub fn line_json(&self, line: &str, exit: i32) -> Value {
        self.line(&format!("{line} --json")).exits(exit).json()
    }
}
