//! Strings and lists, in and out.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::str::FromStr;

use crate::status::{Failure, Result};

pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

pub unsafe fn optional<T: FromStr<Err: Display>>(
    text: *const c_char,
    what: &str,
) -> Result<Option<T>> {
    if text.is_null() {
        return Ok(None);
    }
    let wrong = |problem: &dyn Display| Failure::invalid(format_args!("{what}: {problem}"));
    let text = unsafe { CStr::from_ptr(text) }.to_str().map_err(|error| wrong(&error))?;
    text.parse().map(Some).map_err(|error| wrong(&error))
}

pub unsafe fn required<T: FromStr<Err: Display>>(text: *const c_char, what: &str) -> Result<T> {
    unsafe { optional(text, what) }?.ok_or_else(|| Failure::invalid(format_args!("{what} is NULL")))
}

pub unsafe fn slice<'a, T>(items: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if items.is_null() => Err(Failure::invalid(format_args!("{what} is NULL"))),
        _ => Ok(unsafe { std::slice::from_raw_parts(items, count) }),
    }
}

#[repr(C)]
pub struct BfStrings {
    /// May be NULL if `count` is 0.
    pub items: *const *const c_char,
    pub count: usize,
}

impl BfStrings {
    pub fn empty() -> Self {
        Self { items: std::ptr::null(), count: 0 }
    }

    pub fn new(items: impl IntoIterator<Item: Display>) -> Self {
        let raw = items.into_iter().map(|item| c_string(&item.to_string()).into_raw().cast_const());
        let items = Box::leak(raw.collect::<Box<[_]>>());
        Self { items: items.as_mut_ptr(), count: items.len() }
    }

    pub unsafe fn parse<T: FromStr<Err: Display>>(&self, what: &str) -> Result<Vec<T>> {
        unsafe {
            slice(self.items, self.count, what)?.iter().map(|&it| required(it, what)).collect()
        }
    }
}

/// Frees a list that this library made, and leaves it empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bf_strings_free(strings: *mut BfStrings) {
    let taken = unsafe { strings.as_mut() }.map(|list| std::mem::replace(list, BfStrings::empty()));
    if let Some(BfStrings { items, count }) = taken.filter(|list| !list.items.is_null()) {
        let items =
            unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(items.cast_mut(), count)) };
        items.iter().for_each(|item| drop(unsafe { CString::from_raw(item.cast_mut()) }));
    }
}

/// Where a result goes. It may be uninitialised, so it is never read.
pub struct Out<T>(std::ptr::NonNull<T>);

impl<T> Out<T> {
    pub unsafe fn new(place: *mut T) -> Result<Self> {
        crate::status::given(std::ptr::NonNull::new(place)).map(Self)
    }

    pub fn set(self, value: T) -> Result<()> {
        unsafe { self.0.write(value) };
        Ok(())
    }
}

pub fn boxed<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

pub unsafe fn free<T>(boxed: *mut T) {
    if !boxed.is_null() {
        drop(unsafe { Box::from_raw(boxed) });
    }
}
