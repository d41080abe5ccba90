//! Settings and selections.

use std::ffi::c_char;
use std::ptr::null;
use std::time::Duration;

use bundlefarm_model::{ChunkId, Delivery};
use bundlefarm_runtime::{Config, Selection, Track};

use crate::status::{Failure, Result};
use crate::text::{BfStrings, optional, required, slice};

/// Start from `bf_config_default()`.
#[repr(C)]
pub struct BfConfig {
    /// Where bundles are installed.
    pub folder: *const c_char,
    /// The site and then its mirrors: http(s) URLs or folders.
    pub sites: BfStrings,
    /// The text of each `.pub` file that may have signed a release.
    pub keys: BfStrings,
    pub channel: *const c_char,
    /// NULL for `default`.
    pub platform: *const c_char,
    /// The app line, or NULL.
    pub line: *const c_char,
    /// With NULL, the folder stays with the project of its first release.
    pub project: *const c_char,
    /// Such as `1.4.2`. With NULL, no release that has a minimum is installed.
    pub app_version: *const c_char,
    /// A read-only folder of bundles that came with the app, or NULL. It may be inside an APK:
    /// `/data/app/.../base.apk!/assets/bundles`.
    pub shipped: *const c_char,
    /// PEM certificates to trust, or NULL for the public authorities.
    pub authorities: *const c_char,
    /// Bytes that an update must leave free on the disk.
    pub keep_free: u64,
    /// Downloads at once.
    pub parallel: u32,
    /// For connecting, and for each silence on a connection.
    pub timeout_ms: u32,
    /// Further tries of each site, counted since a download last got ahead.
    pub retries: u32,
}

#[unsafe(no_mangle)]
pub extern "C" fn bf_config_default() -> BfConfig {
    BfConfig {
        folder: null(),
        sites: BfStrings::empty(),
        keys: BfStrings::empty(),
        channel: null(),
        platform: null(),
        line: null(),
        project: null(),
        app_version: null(),
        shipped: null(),
        authorities: null(),
        keep_free: 0,
        parallel: Config::PARALLEL as u32,
        timeout_ms: Config::TIMEOUT.as_millis() as u32,
        retries: Config::RETRIES,
    }
}

impl BfConfig {
    pub unsafe fn read(&self) -> Result<Config> {
        unsafe {
            let track = Track {
                channel: required(self.channel, "channel")?,
                platform: optional(self.platform, "platform")?.unwrap_or_default(),
                line: optional(self.line, "line")?,
            };
            let folder: String = required(self.folder, "folder")?;
            Ok(Config {
                sites: self.sites.parse("sites")?,
                project: optional(self.project, "project")?,
                app_version: optional(self.app_version, "app_version")?,
                shipped: optional(self.shipped, "shipped")?,
                authorities: optional(self.authorities, "authorities")?.map(String::into_bytes),
                keep_free: self.keep_free,
                parallel: self.parallel as usize,
                timeout: Duration::from_millis(self.timeout_ms.into()),
                retries: self.retries,
                ..Config::new(folder, "", self.keys.parse("keys")?, track)
            })
        }
    }
}

pub const BF_DELIVERY_NONE: u32 = 0;
pub const BF_DELIVERY_INSTALL: u32 = 1;
pub const BF_DELIVERY_BACKGROUND: u32 = 2;
pub const BF_DELIVERY_ON_DEMAND: u32 = 3;

/// Every bundle that any field matches, with its dependencies. All zeros is nothing. In place of
/// a selection, NULL means the install and background bundles.
#[repr(C)]
pub struct BfSelection {
    /// A `BF_DELIVERY_` value: that delivery and the earlier ones.
    pub up_to: u32,
    pub chunks: *const u32,
    pub chunk_count: usize,
    /// These and `bundles` are names or patterns.
    pub labels: BfStrings,
    pub bundles: BfStrings,
}

impl BfSelection {
    pub unsafe fn read(selection: *const Self) -> Result<Selection> {
        let Some(it) = (unsafe { selection.as_ref() }) else { return Ok(Selection::default()) };
        let up_to = match it.up_to {
            BF_DELIVERY_NONE => None,
            BF_DELIVERY_INSTALL => Some(Delivery::Install),
            BF_DELIVERY_BACKGROUND => Some(Delivery::Background),
            BF_DELIVERY_ON_DEMAND => Some(Delivery::OnDemand),
            other => return Err(Failure::invalid(format_args!("up_to: {other} is no delivery"))),
        };
        unsafe {
            let chunks =
                slice(it.chunks, it.chunk_count, "chunks")?.iter().copied().map(ChunkId).collect();
            Ok(Selection {
                up_to,
                chunks,
                labels: it.labels.parse("labels")?,
                bundles: it.bundles.parse("bundles")?,
            })
        }
    }
}
