//! The benchmarks still run, at a scale where their figures mean nothing.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used)]

use std::process::Command;

fn table(benchmark: &str) -> String {
    table_at(benchmark, "0.005")
}

fn table_at(benchmark: &str, scale: &str) -> String {
    let mut bench = Command::new(env!("CARGO_BIN_EXE_bundlefarm-bench"));
    let output = bench.args([benchmark, "--scale", scale, "--runs", "1"]).output().unwrap();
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

#[test]
#[ignore = "needs python3, and the bundlefarm binary beside the benchmark's"]
fn after_every_edit_the_cached_build_equals_a_clean_one() {
    let table = table_at("histories", "0.024");
    assert!(table.contains("| 250 edits, each build equal to a clean one"), "{table}");
}

#[test]
#[ignore = "needs python3, psql, and the bundlefarm binary beside the benchmark's"]
fn a_history_fails_when_any_one_part_is_taken_out_of_the_key() {
    let table = table("blind-spots");
    assert!(table.contains("when it is taken out | 27 |"), "{table}");
}

#[test]
#[ignore = "needs the bundlefarm binary beside the benchmark's"]
fn the_gate_is_measured() {
    let table = table("gate");
    assert!(table.contains("| that whole publish |"), "{table}");
}

#[test]
#[ignore = "needs time, and the bundlefarm binary beside the benchmark's"]
fn a_rollout_and_a_prune_are_measured() {
    assert!(table("rollout").contains("| ≤ 100 | met |"));
    assert!(table("prune").contains("on 5000 objects"));
}

#[test]
#[ignore = "needs the bundlefarm binary beside the benchmark's"]
fn an_edit_rebuilds_one_bundle_and_the_catalog() {
    let table = table("catalog");
    assert!(table.contains("with the catalog after one edit | 1 |"), "{table}");
}

#[test]
#[ignore = "needs time, and the bundlefarm binary beside the benchmark's"]
fn going_live_from_staged_is_measured() {
    let table = table("staged");
    assert!(table.contains("| `publish` of such a release |"), "{table}");
}

#[test]
#[ignore = "needs the bundlefarm binary beside the benchmark's"]
fn a_rush_and_a_neighbour_are_measured() {
    assert!(table_at("rush", "0.001").contains("| ≤ 1024.0 MiB | met |"));
    assert!(table("neighbour").contains("beside another project's 100 |"));
}

#[test]
#[ignore = "needs psql, time, and the bundlefarm binary beside the benchmark's"]
fn transfers_shapes_collection_and_the_limit_are_measured() {
    assert!(table("transfer").contains("| a download over four connections"));
    assert!(table("shapes").contains("| the same with a builder, 10 |"));
    assert!(table("gc").contains("`gc` of 5000 objects"));
    assert!(table_at("limit", "0.0004").contains("2000 assets in 4 bundles"));
}

#[test]
#[ignore = "needs psql, and the bundlefarm binary beside the benchmark's"]
fn questions_about_history_are_measured() {
    assert!(table("questions").contains("| `report timing main`, 25 builds of 25 bundles |"));
}

#[test]
#[ignore = "needs ImageMagick, ninja, python3, and the bundlefarm binary beside the benchmark's"]
fn an_edit_to_one_picture_is_cooked_twice() {
    assert!(table("cook").contains("| its runs of the converter | 2 |"));
}
