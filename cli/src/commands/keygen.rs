use std::path::PathBuf;

use bundlefarm_release::SecretKey;
use bundlefarm_release::scratch::create_whole;
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::output;
use crate::release::keys;

/// Make a key pair for signing releases
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where the secret key goes. The public one goes to FILE.pub
    file: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (secret_file, public_file) = (&self.file, &self.file.with_added_extension("pub"));
        // An empty file is no key. Earlier versions left one when the disk was full.
        for file in [secret_file, public_file] {
            if file.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == 0) {
                fs_err::remove_file(file)?;
            }
        }
        if let Some(taken) = [secret_file, public_file].into_iter().find(|file| file.exists()) {
            // A run that was killed between its two files has left a key that lacks only this.
            if let Ok(key) = keys::read::<SecretKey>(secret_file)
                && !public_file.exists()
            {
                create_whole(public_file, format!("{}\n", key.public()).as_bytes(), 0o644)?;
            }
            return Err(Failure::bad_input(format_args!(
                "{} exists; shipped games may trust that key, so it is not replaced",
                taken.display()
            )));
        }
        let key = SecretKey::generate()?;
        let public = key.public().to_string();
        secret_file.parent().map(fs_err::create_dir_all).transpose()?;
        create_whole(secret_file, format!("{}\n", key.reveal()).as_bytes(), 0o600)?;
        create_whole(public_file, format!("{public}\n").as_bytes(), 0o644)
            .inspect_err(|_| _ = std::fs::remove_file(secret_file))?;
        if global.json {
            output::print_json(&json!({
                "secret_file": secret_file.to_string_lossy(),
                "public_file": public_file.to_string_lossy(),
                "public_key": public,
            }))?;
        } else {
            output::print(|out| {
                writeln!(out, "{}: keep it secret, and keep a copy", secret_file.display())?;
                writeln!(out, "{}: build it into the game", public_file.display())
            })?;
        }
        Ok(Exit::Done)
    }
}
