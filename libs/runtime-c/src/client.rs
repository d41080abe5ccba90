//! Updating an install.

use std::collections::HashMap;
use std::ffi::c_char;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

use bundlefarm_runtime::{Client, Config, Error, Notes, Release};

use crate::config::{BfConfig, BfSelection};
use crate::observer::BfObserver;
use crate::status::{BfStatus, Failure, Result, given, guarded};
use crate::text::{BfStrings, Out, boxed, free, optional, required};

/// An install folder, held open. While it updates, other calls give BF_STATUS_BUSY and never wait.
pub struct BfClient {
    client: RwLock<Arc<Client>>,
    /// Of the releases that the game has been handed.
    notes: Mutex<HashMap<BfRelease, Option<Notes>>>,
}

fn busy(holder: &str) -> Failure {
    Failure(BfStatus::Busy, format!("the client is in use by {holder}"))
}

impl BfClient {
    pub fn open(config: Config) -> Result<*mut Self> {
        let client = RwLock::new(Arc::new(Client::open(config)?));
        Ok(boxed(Self { client, notes: Mutex::default() }))
    }

    pub unsafe fn shared(client: *const Self) -> Result<Arc<Client>> {
        let guard = given(unsafe { client.as_ref() })?.client.try_read();
        Ok(guard.map_err(|_| busy("an update"))?.clone())
    }

    unsafe fn alone<T>(
        client: *const Self,
        call: impl FnOnce(&mut Client) -> Result<T>,
    ) -> Result<T> {
        let guard = given(unsafe { client.as_ref() })?.client.try_write();
        let mut guard = guard.map_err(|_| busy("another call"))?;
        call(Arc::get_mut(&mut guard).ok_or_else(|| busy("a loader"))?)
    }

    unsafe fn notes<'a>(
        client: *const Self,
    ) -> Result<MutexGuard<'a, HashMap<BfRelease, Option<Notes>>>> {
        Ok(given(unsafe { client.as_ref() })?.notes.lock().unwrap_or_else(PoisonError::into_inner))
    }

    unsafe fn hand_out(client: *const Self, release: &Release) -> Result<BfRelease> {
        unsafe { Self::notes(client) }?.insert(release.into(), release.notes.clone());
        Ok(release.into())
    }
}

#[repr(C)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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

/// What fetching ahead did.
#[repr(C)]
pub struct BfAhead {
    /// If not, the site offers no staged release to this app, and the rest is zero.
    pub found: bool,
    /// Its number may change when it goes live.
    pub release: BfRelease,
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
        out.set(BfClient::open(config)?)
    })
}

/// The folder stays held until the client's loaders are freed too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_free(client: *mut BfClient) {
    unsafe { free(client) }
}

/// Places the player in rollouts by `device`, which is never sent anywhere. Call it before an update.
/// With NULL, as at first, the folder keeps a random id.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_set_device(
    client: *const BfClient,
    device: *const c_char,
) -> BfStatus {
    guarded(|| unsafe {
        let device = optional(device, "device")?;
        BfClient::alone(client, |client| Ok(client.set_device(device)?))
    })
}

/// The notes of a release that this client has returned: one plain text, or none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_notes(
    client: *const BfClient,
    release: *const BfRelease,
    out: *mut BfStrings,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, release) = (Out::new(out)?, given(release.as_ref())?);
        let known = BfClient::notes(client)?;
        let foreign = || Failure::invalid("this client has returned no such release");
        out.set(BfStrings::new(known.get(release).ok_or_else(foreign)?))
    })
}

/// The installed release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_release(
    client: *const BfClient,
    out: *mut BfRelease,
) -> BfStatus {
    guarded(|| unsafe {
        let release = BfClient::shared(client)?.release().ok_or(Error::NotInstalled)?;
        Out::new(out)?.set(BfClient::hand_out(client, &release)?)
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
            release: BfClient::hand_out(client, &pending.release)?,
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
            release: BfClient::hand_out(client, &updated.release)?,
            installed: updated.installed as u64,
            removed: updated.removed as u64,
            downloaded_bytes: updated.downloaded_bytes,
        })
    })
}

/// Downloads the staged release, if the publisher allows that, so that the update to it downloads
/// nothing. It blocks, and changes nothing that the game reads. `observer` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_fetch_ahead(
    client: *const BfClient,
    selection: *const BfSelection,
    observer: *const BfObserver,
    out: *mut BfAhead,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, selection, observer) =
            (Out::new(out)?, BfSelection::read(selection)?, BfObserver::read(observer));
        let ahead =
            BfClient::alone(client, |client| Ok(client.fetch_ahead(&selection, &observer)?))?;
        out.set(BfAhead {
            found: ahead.is_some(),
            release: match &ahead {
                Some(ahead) => BfClient::hand_out(client, &ahead.release)?,
                None => BfRelease { sequence: 0, version: [0; 136] },
            },
            downloaded_bytes: ahead.map_or(0, |it| it.downloaded_bytes),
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

/// Gives bundles back, with the dependencies that nothing else needs. It uses no network.
/// `selection` may not be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_remove(
    client: *const BfClient,
    selection: *const BfSelection,
    freed_bytes: *mut u64,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, selection) =
            (Out::new(freed_bytes)?, BfSelection::read(given(selection.as_ref())?)?);
        out.set(BfClient::alone(client, |client| Ok(client.remove(&selection)?))?.freed_bytes)
    })
}

/// The next update switches to `variant`, such as `language=fr`, and the install then remembers it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_choose(
    client: *const BfClient,
    variant: *const c_char,
) -> BfStatus {
    guarded(|| unsafe {
        let variant = required(variant, "variant")?;
        BfClient::alone(client, |client| {
            client.choose(variant);
            Ok(())
        })
    })
}

/// The install's variant on each axis of its release.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_variants(
    client: *const BfClient,
    out: *mut BfStrings,
) -> BfStatus {
    guarded(|| unsafe { Out::new(out)?.set(BfStrings::new(BfClient::shared(client)?.variants())) })
}

/// The bundles that the last update had to leave out, since the site refused them to this player.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_denied(
    client: *const BfClient,
    out: *mut BfStrings,
) -> BfStatus {
    guarded(|| unsafe { Out::new(out)?.set(BfStrings::new(BfClient::shared(client)?.denied())) })
}
