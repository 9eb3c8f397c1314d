//! Starting the driver, and giving a thread the primary context when it has none. There is one device.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use cugltrace_sys::fork::PerProcess;
use cugltrace_sys::process;

use crate::driver::Driver;
use crate::status::Status;
use crate::types::{Handle, Out, ask};

pub const DEVICE: i32 = 0;

#[derive(Default)]
struct State {
    is_initialized: bool,
    /// The primary context, once it has been retained.
    primary: Option<Handle>,
}

static IS_EXITING: AtomicBool = AtomicBool::new(false);

fn state() -> MutexGuard<'static, State> {
    static STATE: PerProcess<Mutex<State>> = PerProcess::new(Mutex::default);
    STATE.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Whether the runtime has shut down, which it does before the destructors of globals that are older than its
/// first call.
pub fn is_exiting() -> bool {
    IS_EXITING.load(Relaxed)
}

pub fn initialize(driver: Driver) -> Status {
    extern "C" fn shut_down() {
        IS_EXITING.store(true, Relaxed);
    }
    let mut state = state();
    if !state.is_initialized {
        driver.cuInit(0)?;
        process::at_exit(shut_down);
        state.is_initialized = true;
    }
    Ok(())
}

pub fn current(driver: Driver) -> Status<Handle> {
    ask(|context| driver.cuCtxGetCurrent(context))
}

fn is_primary_active(driver: Driver) -> Status<bool> {
    Ok(ask(|is_active| driver.cuDevicePrimaryCtxGetState(DEVICE, Out::to(&mut 0), is_active))? != 0)
}

/// The primary context, which is retained at first and after each reset.
pub fn primary(driver: Driver) -> Status<Handle> {
    let mut state = state();
    match state.primary {
        Some(context) if is_primary_active(driver)? => Ok(context),
        _ => Ok(*state.primary.insert(ask(|context| driver.cuDevicePrimaryCtxRetain(context, DEVICE))?)),
    }
}

/// Makes the primary context the thread's, in place of any other.
pub fn use_primary(driver: Driver) -> Status {
    let primary = primary(driver)?;
    if current(driver)? == primary { Ok(()) } else { driver.cuCtxSetCurrent(primary) }
}

/// Leaves the thread a context that the program chose through the driver, and otherwise gives it the primary one.
pub fn bind(driver: Driver) -> Status {
    initialize(driver)?;
    let (current, retained) = (current(driver)?, state().primary);
    if current == 0 || retained == Some(current) {
        use_primary(driver)?;
    } else if retained.is_none() && is_primary_active(driver)? {
        // The program may have chosen the primary context, which must then outlast its own use of it.
        primary(driver)?;
    }
    Ok(())
}
