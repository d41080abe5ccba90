//! What a game adds to its requests.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use bundlefarm_runtime::Signer;

use crate::client::BfClient;
use crate::status::{BfStatus, given, guarded};
use crate::text::{BfStrings, c_string};

/// Servers refuse longer URLs.
const MAX_URL_BYTES: i32 = 16 << 10;

/// Signs URLs. `sign` is called before every HTTP request, from several threads, and must not call
/// this library.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct BfSigner {
    pub context: *mut c_void,
    /// Write the URL to ask in place of `url`, and return its length. Less than 0 counts as a
    /// failure of the network.
    pub sign: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            url: *const c_char,
            into: *mut u8,
            room: i32,
        ) -> i32,
    >,
    /// Called once, when `context` is no longer needed, even if setting the signer fails. May be NULL.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void)>,
}

struct Callbacks(BfSigner);

// SAFETY: the header tells the game that its callbacks run on any thread.
unsafe impl Send for Callbacks {}
unsafe impl Sync for Callbacks {}

impl Drop for Callbacks {
    fn drop(&mut self) {
        self.0.release.inspect(|release| unsafe { release(self.0.context) });
    }
}

impl Signer for Callbacks {
    fn sign(&self, url: &str) -> Result<String, String> {
        let (url, mut signed) = (c_string(url), vec![0; MAX_URL_BYTES as usize]);
        let length = self.0.sign.map(|sign| unsafe {
            sign(self.0.context, url.as_ptr(), signed.as_mut_ptr(), MAX_URL_BYTES)
        });
        let signed = length.and_then(|length| signed.get(..usize::try_from(length).ok()?));
        let signed = signed.and_then(|bytes| str::from_utf8(bytes).ok());
        signed.map(str::to_owned).ok_or_else(|| "the game gave no URL".to_owned())
    }
}

/// Each is `Name: value`. They replace the earlier ones for every later request, a loader's too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_set_headers(
    client: *const BfClient,
    headers: *const BfStrings,
) -> BfStatus {
    guarded(|| unsafe {
        BfClient::shared(client)?.set_headers(given(headers.as_ref())?.parse("headers")?);
        Ok(())
    })
}

/// For every later request, a loader's too. With NULL, URLs are asked as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_client_set_signer(
    client: *const BfClient,
    signer: *const BfSigner,
) -> BfStatus {
    guarded(|| unsafe {
        let signer = signer.as_ref().map(|signer| Callbacks(*signer));
        signer.as_ref().map(|signer| given(signer.0.sign)).transpose()?;
        BfClient::shared(client)?.set_signer(signer.map(|signer| Arc::new(signer) as _));
        Ok(())
    })
}
