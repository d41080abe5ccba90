//! How a call ends.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bundlefarm_runtime::Error;

use crate::text::c_string;

/// After any of these, the install is one whole release.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum BfStatus {
    Ok = 0,
    /// An argument or a setting is wrong.
    Invalid = 1,
    /// Another client has the folder, or an update or a loader has this client.
    Busy = 2,
    Cancelled = 3,
    /// The network failed. Later it may work, and downloads resume.
    Unreachable = 4,
    /// The site lacks a release or a file, or has a damaged one.
    BadSite = 5,
    /// The pointer has a wrong signature, project or channel, or contradicts the install.
    Refused = 6,
    /// The player must update the app first.
    AppTooOld = 7,
    /// There is no release yet, or the bundle is not on the device.
    NotInstalled = 8,
    /// The release has no such asset, bundle, chunk or label.
    Unknown = 9,
    DiskFull = 10,
    /// A file could not be read or written.
    Io = 11,
    Internal = 12,
    /// The bundle is part of the install, or one that stays needs it.
    Required = 13,
}

pub struct Failure(pub BfStatus, pub String);

pub type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    pub fn invalid(problem: impl ToString) -> Self {
        Self(BfStatus::Invalid, problem.to_string())
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let status = match &error {
            error if error.is_disk_full() => BfStatus::DiskFull,
            error if error.needs_newer_app() => BfStatus::AppTooOld,
            Error::Config(_) => BfStatus::Invalid,
            Error::Busy(_) => BfStatus::Busy,
            Error::Cancelled => BfStatus::Cancelled,
            Error::Unreachable { .. } | Error::Undelivered { .. } => BfStatus::Unreachable,
            Error::Damaged { .. }
            | Error::NoRelease { .. }
            | Error::Misspelt { .. }
            | Error::Manifest(_) => BfStatus::BadSite,
            Error::Refused { .. } | Error::Stale { .. } => BfStatus::Refused,
            Error::NotInstalled => BfStatus::NotInstalled,
            Error::Unknown(_) => BfStatus::Unknown,
            Error::Required { .. } => BfStatus::Required,
            _ => BfStatus::Io,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// No panic may unwind into the game.
pub fn guarded(call: impl FnOnce() -> Result<()>) -> BfStatus {
    let panicked = |_| Err(Failure(BfStatus::Internal, "the update client panicked".to_owned()));
    let Err(Failure(status, message)) =
        catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked)
    else {
        return BfStatus::Ok;
    };
    set_last_error(&message);
    status
}

pub fn set_last_error(message: &str) {
    LAST_ERROR.set(c_string(message));
}

pub fn given<T>(argument: Option<T>) -> Result<T> {
    argument.ok_or_else(|| Failure::invalid("a pointer that is needed is NULL"))
}

/// Why this thread's last failed call failed. It is valid until the thread's next call.
#[unsafe(no_mangle)]
pub extern "C" fn bf_last_error() -> *const c_char {
    LAST_ERROR.with_borrow(|message| message.as_ptr())
}
