//! Updating an install.

use std::ffi::c_char;
use std::sync::{Arc, RwLock};

use bundlefarm_runtime::{Client, Error, Release};

use crate::config::{BfConfig, BfSelection};
use crate::observer::BfObserver;
use crate::status::{BfStatus, Failure, Result, given, guarded};
use crate::text::{BfStrings, Out, boxed, free, required};

/// An install folder, held open. While it updates, other calls give BF_STATUS_BUSY and never wait.
pub struct BfClient(RwLock<Arc<Client>>);

fn busy(holder: &str) -> Failure {
    Failure(BfStatus::Busy, format!("the client is in use by {holder}"))
}

impl BfClient {
    pub unsafe fn shared(client: *const Self) -> Result<Arc<Client>> {
        let guard = given(unsafe { client.as_ref() })?.0.try_read();
        Ok(guard.map_err(|_| busy("an update"))?.clone())
    }

    unsafe fn alone<T>(
        client: *const Self,
        call: impl FnOnce(&mut Client) -> Result<T>,
    ) -> Result<T> {
        let guard = given(unsafe { client.as_ref() })?.0.try_write();
        let mut guard = guard.map_err(|_| busy("another call"))?;
        call(Arc::get_mut(&mut guard).ok_or_else(|| busy("a loader"))?)
    }
}

#[repr(C)]
pub struct BfRelease {
    pub sequence: u64,
    /// The resource version.
    pub version: [c_char; 136],
}

impl From<&Release> for BfRelease {
    fn from(release: &Release) -> Self {
        let bytes = release.version.as_str().as_bytes();
        let version = std::array::from_fn(|index| bytes.get(index).map_or(0, |&it| it as c_char));
        Self { sequence: release.sequence, version }
    }
}

/// What an update would do.
#[repr(C)]
pub struct BfPending {
    pub release: BfRelease,
    pub files: u64,
    pub download_bytes: u64,
    pub disk_bytes: u64,
}

/// What an update did.
#[repr(C)]
pub struct BfUpdated {
    pub release: BfRelease,
    pub installed: u64,
    pub removed: u64,
    pub downloaded_bytes: u64,
}

/// Call this before reading any bundle: it finishes an interrupted update, with no network.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_open(
    config: *const BfConfig,
    out: *mut *mut BfClient,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, config) = (Out::new(out)?, given(config.as_ref())?.read()?);
        out.set(boxed(BfClient(RwLock::new(Arc::new(Client::open(config)?)))))
    })
}

/// The folder stays held until the client's loaders are freed too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_free(client: *mut BfClient) {
    unsafe { free(client) }
}

/// The installed release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_release(
    client: *const BfClient,
    out: *mut BfRelease,
) -> BfStatus {
    guarded(|| unsafe {
        let release = BfClient::shared(client)?.release().ok_or(Error::NotInstalled)?;
        Out::new(out)?.set((&release).into())
    })
}

/// Asks the site what an update would cost. It blocks. `observer` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_check(
    client: *const BfClient,
    selection: *const BfSelection,
    observer: *const BfObserver,
    out: *mut BfPending,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, selection, observer) =
            (Out::new(out)?, BfSelection::read(selection)?, BfObserver::read(observer));
        let pending = BfClient::alone(client, |client| Ok(client.check(&selection, &observer)?))?;
        out.set(BfPending {
            release: (&pending.release).into(),
            files: pending.files as u64,
            download_bytes: pending.download_bytes,
            disk_bytes: pending.disk_bytes,
        })
    })
}

/// Installs the live release. It blocks. `repair` hashes every file. `observer` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_update(
    client: *const BfClient,
    selection: *const BfSelection,
    repair: bool,
    observer: *const BfObserver,
    out: *mut BfUpdated,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, selection, observer) =
            (Out::new(out)?, BfSelection::read(selection)?, BfObserver::read(observer));
        let update = if repair { Client::repair } else { Client::update };
        let updated = BfClient::alone(client, |client| Ok(update(client, &selection, &observer)?))?;
        out.set(BfUpdated {
            release: (&updated.release).into(),
            installed: updated.installed as u64,
            removed: updated.removed as u64,
            downloaded_bytes: updated.downloaded_bytes,
        })
    })
}

/// Whether the game can do without the network for these bundles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_has(
    client: *const BfClient,
    selection: *const BfSelection,
    out: *mut bool,
) -> BfStatus {
    guarded(|| unsafe {
        Out::new(out)?.set(BfClient::shared(client)?.has(&BfSelection::read(selection)?)?)
    })
}

/// The paths of a bundle's checked files, in the install or in the app.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_locate(
    client: *const BfClient,
    bundle: *const c_char,
    out: *mut BfStrings,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, bundle) = (Out::new(out)?, required::<String>(bundle, "bundle")?);
        let absent = || Failure(BfStatus::NotInstalled, format!("{bundle} is not on this device"));
        let files = BfClient::shared(client)?.locate(&bundle)?.ok_or_else(absent)?;
        out.set(BfStrings::new(files.iter().map(|file| file.display())))
    })
}
