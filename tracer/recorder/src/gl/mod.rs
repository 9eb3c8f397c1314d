//! What is recorded about GL calls besides their arguments: errors, contexts, bindings and contents.

pub mod contents;
mod context;
mod draw_state;
mod lists;
mod state;

use cugltrace_driver::gl::Direction;
use cugltrace_format::Effect;
use cugltrace_format::names::gl;

pub use self::draw_state::send_samples;
pub use self::lists::DRAW_CAPABILITIES;
pub use self::state::{DebugCallback, ProcessState, ThreadState};
use crate::address_space;
use crate::call::Call;

/// `has_data` is [`contents::has_data`] of the function. The state of draws matters only `while_shared` with CUDA.
#[inline]
pub fn before(state: &ThreadState, call: &Call, has_data: bool, while_shared: bool) {
    if while_shared {
        draw_state::send(state, call);
    }
    if call.records_contents() {
        contents::send_consumed_mapping(state, call);
        if has_data {
            contents::send_data(state, call, Direction::Unpack);
        }
    }
}

/// Gives the call's result.
#[inline]
pub fn after(state: &ThreadState, call: &Call, has_data: bool) -> u32 {
    let effect = call.effect();
    if matches!(effect, Effect::BeginPrimitive | Effect::EndPrimitive | Effect::CallLists) {
        state.follow_primitive(call);
    }
    let error = state.error_of_call();
    if error == 0 && matches!(effect, Effect::NewList | Effect::EndList | Effect::DeleteLists) {
        state.follow_list(call);
    }
    if error == 0 && has_data && call.records_contents() {
        contents::send_data(state, call, Direction::Pack);
    } else if error == gl::OUT_OF_MEMORY {
        call.writer().facts(address_space::exhausted());
    }
    error
}
