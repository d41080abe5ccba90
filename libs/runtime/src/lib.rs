//! What a game links: updates, verifies and loads bundles. Blocking, with no async runtime.
//!
//! A [`Client`] owns one install folder and moves it from release to release, whole. A [`Loader`]
//! then hands the game bundles in load order, and fetches those that come on demand.

mod agent;
mod ahead;
mod answer;
mod apk;
mod client;
mod config;
mod credentials;
mod denial;
mod device;
mod download;
mod error;
mod event;
mod holding;
mod install;
mod inventory;
mod journal;
mod launch;
mod loader;
mod local;
mod mirrors;
mod on_demand;
mod pointers;
mod removal;
mod selection;
mod site_url;
mod spelling;
mod stage;
mod state;
mod sweep;
mod update;
mod variants;
mod way;

pub use bundlefarm_model::{BundleName, Guard, Variant};
pub use bundlefarm_release::{
    AppLine, AppVersion, Channel, Notes, PublicKey, Release, ReleaseBundle, Track, Version,
};
pub use client::Client;
pub use config::Config;
pub use credentials::{Header, Signer};
pub use error::Error;
pub use event::{Event, Observer};
pub use launch::Downloaded;
pub use loader::{Handle, Loader, PoolLimit, Status, Step};
pub use local::{Extent, Package};
pub use removal::Removed;
pub use selection::Selection;
pub use update::{Pending, Updated};
