//! The seeded fault run. Its rig belongs to the tests, so this has Cargo run it from the source tree.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::report::{Row, Unit};
use crate::setup::Setup;

const FAULTS: usize = 2000;

/// Half of them hit a farm on MinIO, and half one on a folder. Any loss fails the run.
pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let (faults, mut rows) = (setup.scaled(FAULTS / 2), Vec::new());
    for (store, test) in [("MinIO", "in_a_bucket"), ("a folder", "in_a_folder")] {
        let test = format!("faults::seeded::opt_in_a_long_run_loses_nothing_{test}");
        let output = Command::new("cargo")
            .args(["test", "--workspace", "--test", "it", &test, "--", "--ignored", "--nocapture"])
            .current_dir(env!("CARGO_MANIFEST_DIR"))
            .env("FAULTS", faults.to_string())
            .env("FAULT_SEED", setup.seed.to_string())
            .stderr(Stdio::inherit())
            .output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        ensure!(output.status.success(), "the fault run on {store} failed:\n{said}");
        for (work, counted) in [
            (format!("faults and mistakes on {store}, with nothing lost"), "faults"),
            ("builds compared byte for byte meanwhile".to_owned(), "builds compared"),
            ("collections meanwhile".to_owned(), "collections"),
        ] {
            let count =
                said.lines().find_map(|line| line.strip_prefix(counted)?.strip_prefix(": "));
            let count = count.with_context(|| format!("the fault run did not count {counted}"))?;
            rows.push(Row::new(work, Unit::Count, count.parse()?));
        }
    }
    Ok(rows)
}
