//! How a whole first build grows with the number of assets.

use anyhow::Result;
use rayon::prelude::*;

use crate::farm::LocalFarm;
use crate::generate::write_prefabs;
use crate::measure::{timed, with_peak_memory};
use crate::report::{MIB, Row, Unit};
use crate::setup::Setup;

/// Runs once, since the larger project is two million files.
pub fn run(setup: &Setup) -> Result<Vec<Row>> {
    let build = |assets: usize| -> Result<(f64, f64)> {
        eprintln!("building {assets} assets");
        let (project, farm) = (setup.folder()?, LocalFarm::start(setup)?);
        let uses = |number: usize| [2, 3, 5, 7, 11].map(|nth| number / (nth * 10)).into();
        write_prefabs(project.path(), assets, uses, false, "")?;
        let ((), cost) = timed(|| farm.product.build_cold(project.path(), &[]))?;
        Ok((cost.wall, farm.peak_memory()?))
    };
    let count = setup.scaled(100_000);
    let (small, large) = (build(count)?, build(10 * count)?);
    Ok(vec![
        Row::new(format!("first build of {} assets", 10 * count), Unit::Seconds, large.0)
            .against("a tenth of them", small.0)
            .at_most(12.0),
        Row::new("the farm's peak memory for it", Unit::Bytes, large.1).at_most(1200.0 * MIB),
        Row::new("the same", Unit::Bytes, large.1).against("for a tenth", small.1).at_most(12.0),
    ])
}

/// A plain folder with as many assets as a submission may have. To fit on a disk, they are hard
/// links to a fiftieth as many files.
pub fn limit(setup: &Setup) -> Result<Vec<Row>> {
    const PER_FOLDER: usize = 500;
    let (project, farm) = (setup.folder()?, LocalFarm::start(setup)?);
    let folders = setup.scaled(5_000_000) / PER_FOLDER;
    let (assets, originals) = (folders * PER_FOLDER, folders.div_ceil(50));
    eprintln!("building {assets} assets");
    let file =
        |folder: usize, number: usize| project.path().join(format!("{folder:05}/{number:03}.txt"));
    let fill = |folder: usize| {
        fs_err::create_dir(project.path().join(format!("{folder:05}")))?;
        (0..PER_FOLDER).try_for_each(|number| match folder < originals {
            true => fs_err::write(file(folder, number), format!("{folder} {number}")),
            false => fs_err::hard_link(file(folder % originals, number), file(folder, number)),
        })
    };
    (0..originals).into_par_iter().try_for_each(fill)?;
    (originals..folders).into_par_iter().try_for_each(fill)?;
    std::thread::sleep(bundlefarm_scan::SETTLING_TIME);
    let mut build = farm.product.command("build");
    let ((_, memory), cost) =
        timed(|| with_peak_memory(build.arg(project.path()).args(["--verify", "off"])))?;
    Ok(vec![
        Row::new(
            format!("first build of {assets} assets in {folders} bundles"),
            Unit::Seconds,
            cost.wall,
        ),
        Row::new("the farm's peak memory for it", Unit::Bytes, farm.peak_memory()?),
        Row::new("the command's", Unit::Bytes, memory),
    ])
}
