use std::path::PathBuf;

use clap::CommandFactory;

use super::Cli;
use crate::failure::{Exit, Result};
use crate::output;

/// Print a shell's completion script, or write the man pages
#[derive(Debug, clap::Args)]
#[group(required = true, multiple = false)]
pub struct Args {
    shell: Option<clap_complete::Shell>,
    /// Write a man page for each command into this folder
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
}

impl Args {
    pub fn run(self) -> Result<Exit> {
        if let Some(shell) = self.shell {
            // The generator panics if its reader goes away.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bundlefarm", &mut script);
            output::print(|out| out.write_all(&script))?;
        }
        if let Some(folder) = self.man {
            fs_err::create_dir_all(&folder)?;
            clap_mangen::generate_to(Cli::command(), folder)?;
        }
        Ok(Exit::Done)
    }
}
