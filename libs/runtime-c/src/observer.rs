//! The game's callbacks.

use std::ffi::{c_char, c_void};

use bundlefarm_runtime::{Event, Observer};

use crate::text::c_string;

/// Each function may be NULL. They are called from several threads, and must not call this library.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct BfObserver {
    pub context: *mut c_void,
    /// Bytes of bundles. The total grows if a patch fails.
    pub progress: Option<unsafe extern "C" fn(context: *mut c_void, done: u64, total: u64)>,
    /// A line that names the file being fetched, retried or fetched another way.
    pub log: Option<unsafe extern "C" fn(context: *mut c_void, line: *const c_char)>,
    /// Asked often. Return true to stop.
    pub cancelled: Option<unsafe extern "C" fn(context: *mut c_void) -> bool>,
}

// SAFETY: the header tells the game that its callbacks run on any thread.
unsafe impl Send for BfObserver {}
unsafe impl Sync for BfObserver {}

impl BfObserver {
    pub unsafe fn read(observer: *const Self) -> Self {
        unsafe { observer.as_ref() }.copied().unwrap_or_default()
    }
}

impl Observer for BfObserver {
    fn event(&self, event: Event) {
        if let Event::Progress { done, total } = event {
            self.progress.inspect(|progress| unsafe { progress(self.context, done, total) });
        } else if let Some(log) = self.log {
            unsafe { log(self.context, c_string(&event.to_string()).as_ptr()) }
        }
    }

    fn cancelled(&self) -> bool {
        self.cancelled.is_some_and(|cancelled| unsafe { cancelled(self.context) })
    }
}
