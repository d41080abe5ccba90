//! Graphs and rules of awkward shapes, each at one size and at ten times that.

use std::fmt::Write;

use anyhow::Result;

use crate::farm::{LocalFarm, Product};
use crate::generate::{prefab_file, write_prefabs};
use crate::measure::{output, timed, with_peak_memory};
use crate::report::{Row, Unit};
use crate::setup::Setup;

/// Seconds, and the peak memory.
type Figures = (f64, f64);
type Measure<'a> = &'a dyn Fn(usize) -> Result<Figures>;

pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let engine = format!(
        "[builder.engine]\ndefault = true\ncommand = [{:?}, '--engine']\noptions = {{ start = 0, import = 0, bundle = 0 }}",
        std::env::current_exe()?
    );
    let shapes: [(&str, usize, Measure); 5] = [
        ("`plan` with groups of `**/heroN/**`", 500, &|count| {
            groups(setup, count, |n| format!("**/hero{n}/**"))
        }),
        ("`plan` with groups of `H/*/heroN_*.txt`", 500, &|count| {
            groups(setup, count, |n| format!("H/*/hero{n}_*.txt"))
        }),
        ("`why` at the end of a chain of shared assets", 1500, &|count| why(setup, count)),
        ("the farm's CPU for a verified chain of zips", 200, &|count| chain(setup, count, "")),
        ("the same with a builder", 200, &|count| chain(setup, count, &engine)),
    ];
    let mut rows = Vec::new();
    for (work, count, measure) in shapes {
        eprintln!("{work}");
        let count = setup.scaled(count);
        let (small, large) = (measure(count)?, measure(10 * count)?);
        let row = |work: String, unit, large, small| {
            Row::new(work, unit, large).against("a tenth of them", small).at_most(12.0)
        };
        rows.push(row(format!("{work}, {}", 10 * count), Unit::Seconds, large.0, small.0));
        rows.push(row("its peak memory".into(), Unit::Bytes, large.1, small.1));
    }
    Ok(rows)
}

fn command(command: &std::process::Command) -> Result<Figures> {
    // The first run waits for the fresh files to stand still.
    with_peak_memory(command)?;
    let ((_, memory), cost) = timed(|| with_peak_memory(command))?;
    Ok((cost.wall, memory))
}

fn groups(setup: &Setup, count: usize, pattern: fn(usize) -> String) -> Result<Figures> {
    let (project, mut config) = (setup.folder()?, String::new());
    for number in 0..count {
        let folder = project.path().join(format!("H/hero{number}"));
        fs_err::create_dir_all(&folder)?;
        fs_err::write(folder.join(format!("hero{number}_body.txt")), "body")?;
        writeln!(config, "[[group]]\nname = 'hero{number}'\ninclude = ['{}']", pattern(number))?;
    }
    fs_err::write(project.path().join("bundlefarm.toml"), config)?;
    let product = Product::new(setup)?;
    command(product.command("plan").arg(project.path()))
}

/// Each link is also used by a root of its own, so that it has other users than the next.
fn why(setup: &Setup, count: usize) -> Result<Figures> {
    let project = setup.folder()?;
    let uses =
        |number: usize| Vec::from_iter(number.checked_sub(if number < count { 1 } else { count }));
    write_prefabs(project.path(), 2 * count, uses, false, "")?;
    let roots = (count..2 * count)
        .map(|number| prefab_file("".as_ref(), number).display().to_string() + "\n");
    fs_err::write(project.path().join("roots.txt"), String::from_iter(roots))?;
    let config =
        "engine = 'unity'\n[[group]]\nname = 'roots'\nlist = 'roots.txt'\npack = 'separately'";
    fs_err::write(project.path().join("bundlefarm.toml"), config)?;
    let product = Product::new(setup)?;
    command(product.command("why").arg(project.path()).arg(prefab_file("".as_ref(), 0)))
}

fn chain(setup: &Setup, levels: usize, keys: &str) -> Result<Figures> {
    let (project, farm) = (setup.folder()?, LocalFarm::start(setup)?);
    write_prefabs(
        project.path(),
        levels,
        |number| Vec::from_iter(number.checked_sub(1)),
        true,
        keys,
    )?;
    let before = farm.cpu_seconds()?;
    output(farm.product.command("build").arg(project.path()))?;
    Ok((farm.cpu_seconds()? - before, farm.peak_memory()?))
}
