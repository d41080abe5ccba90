//! How a whole first build grows with the number of assets.

use anyhow::Result;

use crate::farm::LocalFarm;
use crate::generate::write_prefabs;
use crate::measure::timed;
use crate::report::{Row, Unit};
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
        Row::new("the farm's peak memory for it", Unit::Bytes, large.1)
            .against("for a tenth", small.1)
            .at_most(12.0),
    ])
}
