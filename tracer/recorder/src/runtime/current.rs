//! The call of the runtime that the thread is in, for the driver's calls within it.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use cugltrace_format::Function;
use cugltrace_format::names::cuda::SUCCESS;
use cugltrace_sys::arch::Frame;
use cugltrace_sys::program::ProgramModule;

use super::entry_points;

#[derive(Clone, Copy)]
struct Current {
    function: &'static Function,
    /// The [`Frame::position`] of its entry point.
    position: usize,
    /// The error of the last recorded call of the driver within it.
    driver_error: u32,
}

thread_local! {
    static CURRENT: Cell<Option<Current>> = const { Cell::new(None) };
}

/// Makes a call. Gives what it returned, and the last error of the driver that was recorded meanwhile.
#[inline(always)]
pub fn during(function: &'static Function, frame: Frame, call: impl FnOnce() -> u64) -> (u64, u32) {
    CURRENT.with(|current| {
        let outer =
            current.replace(Some(Current { function, position: frame.position(), driver_error: SUCCESS }));
        let returned = call();
        (returned, current.replace(outer).map_or(SUCCESS, |inner| inner.driver_error))
    })
}

/// The function that led to the driver's call at `frame`.
pub fn around(frame: Frame) -> Option<&'static Function> {
    CURRENT.get().filter(|current| frame.position() <= current.position).map(|current| current.function)
}

/// A call of the driver has been recorded with this error.
pub fn note_driver_error(driver_error: u32) {
    CURRENT.set(CURRENT.get().map(|current| Current { driver_error, ..current }));
}

/// Whether the driver's call at `frame` comes from a runtime that is not observed. Finding out is slow, so
/// only the first such question gets a yes.
pub fn is_first_unobserved(frame: Frame) -> bool {
    static HAS_ASKED: AtomicBool = AtomicBool::new(false);
    around(frame).is_none()
        && !HAS_ASKED.swap(true, Relaxed)
        && ProgramModule::containing(frame.return_address())
            .is_some_and(|module| entry_points::are_hidden(&module))
}
