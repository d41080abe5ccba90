use std::io::Write;
use std::path::{Path, PathBuf};

use bundlefarm_release::SecretKey;
use serde_json::json;

use super::Global;
use crate::failure::{Exit, Failure, Result};
use crate::output;

/// Make a key pair for signing releases
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where the secret key goes. The public one goes to FILE.pub
    file: PathBuf,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let (secret_file, public_file) = (&self.file, &self.file.with_added_extension("pub"));
        if let Some(taken) = [secret_file, public_file].into_iter().find(|file| file.exists()) {
            return Err(Failure::bad_input(format_args!(
                "{} exists; shipped games may trust that key, so it is not replaced",
                taken.display()
            )));
        }
        let key = SecretKey::generate()?;
        let public = key.public().to_string();
        secret_file.parent().map(fs_err::create_dir_all).transpose()?;
        create(secret_file, &key.reveal(), 0o600)?;
        create(public_file, &public, 0o644)?;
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

fn create(path: &Path, line: &str, #[cfg_attr(not(unix), expect(unused))] mode: u32) -> Result<()> {
    let mut options = fs_err::OpenOptions::new();
    #[cfg(unix)]
    fs_err::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = options.write(true).create_new(true).open(path)?;
    writeln!(file, "{line}")?;
    Ok(file.sync_all()?)
}
