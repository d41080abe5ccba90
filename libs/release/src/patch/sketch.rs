//! A small sample of a file's content, for finding the old file that a new one came from.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read};

use fastcdc::v2020::AVERAGE_MIN;

use super::matching::chunks;

const SAMPLES: usize = 4096;

/// The lengths of the chunks with the lowest hashes. Files that share content sample it alike.
#[derive(Debug, Clone)]
pub struct Sketch(BTreeMap<u64, u64>);

impl Sketch {
    pub fn of(content: impl Read) -> io::Result<Self> {
        let mut lowest = BTreeMap::new();
        for chunk in chunks(content, AVERAGE_MIN) {
            let chunk = chunk?;
            lowest.insert(chunk.key as u64, chunk.length);
            if lowest.len() > SAMPLES {
                lowest.pop_last();
            }
        }
        Ok(Self(lowest))
    }

    /// For each of `new`, the index of the one of `old` with the most content in common, if any.
    pub fn closest(new: &[&Self], old: &[&Self]) -> Vec<Option<usize>> {
        let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
        for (index, sketch) in old.iter().enumerate() {
            sketch.0.keys().for_each(|&key| holders.entry(key).or_default().push(index));
        }
        let closest = |sketch: &&Self| {
            let mut common: BTreeMap<usize, f64> = BTreeMap::new();
            for (key, &length) in &sketch.0 {
                for &index in holders.get(key).into_iter().flatten() {
                    let sampled = sketch.sampled().min(old[index].sampled());
                    *common.entry(index).or_default() += length as f64 / sampled;
                }
            }
            common.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
        };
        new.iter().map(closest).collect()
    }

    /// The share of all possible hashes that the sample covers.
    fn sampled(&self) -> f64 {
        match self.0.last_key_value() {
            Some((&highest, _)) if self.0.len() == SAMPLES => highest as f64 / u64::MAX as f64,
            _ => 1.0,
        }
    }
}
