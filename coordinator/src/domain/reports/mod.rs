//! What is worked out from a build or the queue for people to read.

mod critical_path;
mod planned;
mod queue;
mod sizes;
mod timeline;

pub use critical_path::{CriticalStep, Timing};
pub use planned::Planned;
pub use queue::QueuedWork;
pub use sizes::{BundlePlace, Measure, Packed, SizeKind, SizeNode, size_tree};
pub use timeline::{Step, Timeline};
