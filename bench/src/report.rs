//! The Markdown table.

use std::fmt;

use crate::Args;

pub const MIB: f64 = (1 << 20) as f64;

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
    /// Bytes too, shown in thousands.
    Kilobytes,
    Count,
}

impl Unit {
    fn show(self, amount: f64) -> String {
        match self {
            Self::Seconds => format!("{amount:.3} s"),
            Self::Kilobytes => format!("{:.1} KB", amount / 1000.0),
            Self::Count => format!("{amount:.0}"),
            Self::Bytes => format!("{:.1} MiB", amount / MIB),
        }
    }
}

pub struct Row {
    work: String,
    unit: Unit,
    product: f64,
    peer: Option<(String, f64)>,
    /// A ratio where there is a peer, else an amount.
    limit: Option<f64>,
}

impl Row {
    pub fn new(work: impl Into<String>, unit: Unit, product: f64) -> Self {
        Self { work: work.into(), unit, product, peer: None, limit: None }
    }

    pub fn against(self, peer: impl Into<String>, figure: f64) -> Self {
        Self { peer: Some((peer.into(), figure)), ..self }
    }

    pub fn at_most(self, limit: f64) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "| {} | {} ", self.work.replace('|', "\\|"), self.unit.show(self.product))?;
        let (judged, target) = match &self.peer {
            Some((peer, figure)) => {
                let ratio = self.product / figure;
                write!(f, "| {peer} | {} | {ratio:.2}× ", self.unit.show(*figure))?;
                (ratio, self.limit.map(|limit| format!("{limit}×")))
            }
            None => {
                f.write_str("| | | ")?;
                (self.product, self.limit.map(|limit| self.unit.show(limit)))
            }
        };
        match self.limit.zip(target) {
            Some((limit, target)) if judged <= limit => write!(f, "| ≤ {target} | met |"),
            Some((_, target)) => write!(f, "| ≤ {target} | **missed** |"),
            None => f.write_str("| | |"),
        }
    }
}

pub fn print_heading(args: &Args) {
    let cores = rayon::current_num_threads();
    let about = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        about.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(": "))
    };
    let [name, family, model] =
        ["model name", "cpu family", "model"].map(|it| field(it).unwrap_or("unknown"));
    println!(
        "Medians of {} runs on {cores} cores of {name} (family {family}, model {model}), seed {}.",
        args.runs, args.seed
    );
    if cfg!(debug_assertions) {
        println!("This is a debug build, so its figures mean nothing.");
    }
    if args.scale != 1.0 {
        println!("The scale is {}, and the targets are for 1.", args.scale);
    }
    println!("\n| work | Bundlefarm | compared with | its figure | ratio | target | result |");
    println!("|---|--:|---|--:|--:|--:|---|");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_a_ratio_only_beside_a_peer() {
        let slow = Row::new("a", Unit::Seconds, 0.6).against("b", 0.3).at_most(1.0);
        assert_eq!(slow.to_string(), "| a | 0.600 s | b | 0.300 s | 2.00× | ≤ 1× | **missed** |");
        let small = Row::new("a", Unit::Bytes, 2.0 * MIB).at_most(3.0 * MIB);
        assert_eq!(small.to_string(), "| a | 2.0 MiB | | | | ≤ 3.0 MiB | met |");
    }
}
