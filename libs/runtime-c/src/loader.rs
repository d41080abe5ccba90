//! Loading bundles in order, and on demand.

use std::ffi::{CString, c_char};
use std::sync::Arc;
use std::time::Duration;

use bundlefarm_runtime::{Handle, Loader, PoolLimit, Status, Step};

use crate::client::BfClient;
use crate::config::BfSelection;
use crate::observer::BfObserver;
use crate::status::{BfStatus, Result, given, guarded, set_last_error};
use crate::text::{BfStrings, Out, bf_strings_free, boxed, c_string, free, optional, required};

/// Tells the game which bundle to load or unload next. While it lives, its client cannot update.
pub struct BfLoader(Loader);

/// Keeps bundles loaded until it and its clones are freed.
pub struct BfHandle(Handle);

#[repr(C)]
pub enum BfStepKind {
    None = 0,
    /// Load the files, then answer with `bf_loader_loaded`.
    Load = 1,
    Unload = 2,
}

#[repr(C)]
pub struct BfStep {
    pub kind: BfStepKind,
    pub bundle: *const c_char,
    pub files: BfStrings,
}

#[repr(C)]
pub enum BfRequestState {
    Pending = 0,
    Ready = 1,
    /// `bf_last_error` says why. A new request tries again.
    Failed = 2,
}

unsafe fn loader_of<'a>(loader: *const BfLoader) -> Result<&'a Loader> {
    Ok(&given(unsafe { loader.as_ref() })?.0)
}

unsafe fn handle_of<'a>(handle: *const BfHandle) -> Result<&'a Handle> {
    Ok(&given(unsafe { handle.as_ref() })?.0)
}

/// Up to `pool_bundles` and `pool_bytes` stay loaded with no handle, for reuse. `observer` may be
/// NULL; its context must last until the loader is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_new(
    client: *const BfClient,
    pool_bundles: u32,
    pool_bytes: u64,
    observer: *const BfObserver,
    out: *mut *mut BfLoader,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, observer) = (Out::new(out)?, Arc::new(BfObserver::read(observer)));
        let pool = PoolLimit { bundles: pool_bundles as usize, bytes: pool_bytes };
        out.set(boxed(BfLoader(Loader::new(&BfClient::shared(client)?, pool, observer)?)))
    })
}

/// Cancels its downloads and waits for them. Its handles may be freed afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_free(loader: *mut BfLoader) {
    unsafe { free(loader) }
}

/// Asks for an asset by address or path, and returns at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_request(
    loader: *const BfLoader,
    asset: *const c_char,
    out: *mut *mut BfHandle,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, asset) = (Out::new(out)?, required::<String>(asset, "asset")?);
        out.set(boxed(BfHandle(loader_of(loader)?.request(&asset)?)))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_request_bundles(
    loader: *const BfLoader,
    selection: *const BfSelection,
    out: *mut *mut BfHandle,
) -> BfStatus {
    guarded(|| unsafe {
        let (out, selection) = (Out::new(out)?, BfSelection::read(selection)?);
        out.set(boxed(BfHandle(loader_of(loader)?.request_bundles(&selection)?)))
    })
}

/// Downloads bundles behind all requests, and loads none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_prefetch(
    loader: *const BfLoader,
    selection: *const BfSelection,
) -> BfStatus {
    guarded(|| unsafe { Ok(loader_of(loader)?.prefetch(&BfSelection::read(selection)?)?) })
}

/// What the engine should do next. A game loop passes 0 for `wait_ms`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_next_step(
    loader: *const BfLoader,
    wait_ms: u32,
    out: *mut BfStep,
) -> BfStatus {
    guarded(|| unsafe {
        let out = Out::new(out)?;
        let (kind, bundle, files) =
            match loader_of(loader)?.next_step(Duration::from_millis(wait_ms.into())) {
                Some(Step::Load { bundle, files }) => (BfStepKind::Load, Some(bundle), files),
                Some(Step::Unload { bundle }) => (BfStepKind::Unload, Some(bundle), Vec::new()),
                None => (BfStepKind::None, None, Vec::new()),
            };
        let bundle =
            bundle.map_or(std::ptr::null(), |name| c_string(name.as_str()).into_raw().cast_const());
        out.set(BfStep { kind, bundle, files: BfStrings::new(files.iter().map(|it| it.display())) })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_step_free(step: *mut BfStep) {
    let Some(step) = (unsafe { step.as_mut() }) else { return };
    let bundle = std::mem::take(&mut step.bundle);
    if !bundle.is_null() {
        drop(unsafe { CString::from_raw(bundle.cast_mut()) });
    }
    unsafe { bf_strings_free(&mut step.files) }
}

/// Answers a load step. `problem` is NULL if the engine has loaded the bundle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_loaded(
    loader: *const BfLoader,
    bundle: *const c_char,
    problem: *const c_char,
) -> BfStatus {
    guarded(|| unsafe {
        let outcome = optional(problem, "problem")?.map_or(Ok(()), Err);
        loader_of(loader)?.loaded(&required::<String>(bundle, "bundle")?, outcome);
        Ok(())
    })
}

/// Zeros empty the pool, as when memory runs low.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_loader_set_pool_limit(
    loader: *const BfLoader,
    bundles: u32,
    bytes: u64,
) -> BfStatus {
    guarded(|| {
        unsafe { loader_of(loader) }?
            .set_pool_limit(PoolLimit { bundles: bundles as usize, bytes });
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_handle_state(
    handle: *const BfHandle,
    out: *mut BfRequestState,
) -> BfStatus {
    guarded(|| unsafe {
        Out::new(out)?.set(match handle_of(handle)?.status() {
            Status::Pending => BfRequestState::Pending,
            Status::Ready => BfRequestState::Ready,
            Status::Failed(problem) => {
                set_last_error(&problem);
                BfRequestState::Failed
            }
        })
    })
}

/// In load order. For an asset, the last one holds it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_handle_bundles(
    handle: *const BfHandle,
    out: *mut BfStrings,
) -> BfStatus {
    guarded(|| unsafe { Out::new(out)?.set(BfStrings::new(handle_of(handle)?.bundles())) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_handle_clone(
    handle: *const BfHandle,
    out: *mut *mut BfHandle,
) -> BfStatus {
    guarded(|| unsafe { Out::new(out)?.set(boxed(BfHandle(handle_of(handle)?.clone()))) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_handle_free(handle: *mut BfHandle) {
    unsafe { free(handle) }
}
