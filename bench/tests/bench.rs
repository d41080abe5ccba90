//! The benchmarks still run, at a scale where their figures mean nothing.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::process::Command;

fn table(benchmark: &str) -> String {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_bundlefarm-bench"));
    let output = bench.args([benchmark, "--scale", "0.005", "--runs", "1"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_planner_is_measured() {
    let table = table("plan");
    assert!(table.contains("| its warm scan |") && table.contains("a chain 500 deep"), "{table}");
}

#[test]
#[ignore = "needs python3 with repak"]
fn paks_and_unreal_scans_are_measured() {
    let table = table("unreal");
    assert!(table.contains("| `repak` |") && table.contains("500 packages, none read"), "{table}");
}

#[test]
#[ignore = "needs psql, and the bundlefarm binary beside the benchmark's"]
fn every_page_of_the_dashboard_is_measured() {
    let table = table("dashboard");
    assert!(table.contains("the heaviest page, at 500 assets and 5 builds"), "{table}");
}
