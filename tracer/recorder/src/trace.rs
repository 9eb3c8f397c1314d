//! One traced call: what is sent before the real function runs, and what after.
//!
//! [`any_call`] can record every call. [`state_call`] and [`launch`] send the same records for the two
//! commonest kinds, at a fraction of the cost, and hand anything unusual over to it.

use cugltrace_capture::Arguments;
use cugltrace_capture::simulator::Verdict;
use cugltrace_format::op::{LaunchPositions, Property, RegisterOp};
use cugltrace_format::{Api, Effect, Function, Scalar, facts, short};

use crate::call::{Call, Pending};
use crate::sites::Wanted;
use crate::thread::Thread;
use crate::writer::Outcome;
use crate::{breakpoint, external, gl, host_functions, runtime, watched};

/// A function of the table, with what can be worked out about it at compile time.
pub struct Traced {
    pub(crate) function: &'static Function,
    api: Api,
    /// It takes only numbers.
    is_short: bool,
    /// It only sets state of the calling thread's own GL context. Most calls are of this kind.
    is_local: bool,
    /// It is both of those, and returns nothing.
    pub(crate) is_state_call: bool,
    pub(crate) launch: Option<LaunchPositions>,
    /// It has a parameter whose bytes are recorded as contents.
    has_data: bool,
    /// See [`external::is_described`].
    is_described: bool,
    site: Wanted,
}

impl Traced {
    pub(crate) const fn new(function: &'static Function) -> Self {
        let is_local = function.effect.is(Property::SetsState);
        let site = Wanted::of(function);
        let is_short = short::fits(function);
        let is_state_call = is_short && is_local && function.returns.is_none();
        let has_data = gl::contents::has_data(function);
        Self {
            function,
            api: function.api(),
            is_short,
            is_local,
            is_state_call,
            launch: LaunchPositions::of(function),
            has_data,
            is_described: external::is_described(function.effect),
            site,
        }
    }
}

/// Records a call that is short and local.
#[inline(always)]
pub fn state_call(traced: &Traced, pending: &Pending) -> u64 {
    // Taken first, while the compiler still knows their number and can unroll the loop over them.
    let words = pending.words();
    let Some(thread) = Thread::known().filter(|thread| thread.process.simulator.is_none()) else {
        return any_call(traced, pending);
    };
    let Some(_in_call) = thread.enter(pending.frame()) else { return pending.proceed() };
    let earlier_error = thread.gl.take_error();
    if let Some(mut writer) = thread.writer_if_usable() {
        writer.enter_short(traced.function.id, 0, words);
    }
    if earlier_error != 0 {
        guard_rarely(thread, &|| thread.writer().earlier_gl_error(earlier_error));
    }
    let returned = pending.proceed();
    if thread.is_in(pending.frame()) {
        let result = thread.gl.error_of_call();
        if result != 0 {
            end_failed_state_call(thread, pending, result);
        } else if let Some(mut writer) = thread.writer_if_usable() {
            writer.leave_short(0, Outcome { result, returned: None });
        }
    }
    returned
}

#[cold]
#[inline(never)]
fn end_failed_state_call(thread: &Thread, pending: &Pending, result: u32) {
    thread.guard(|| {
        report_failure(thread, pending, false);
        thread.writer().leave_short(0, Outcome { result, returned: None });
    });
    breakpoint::offer(thread, pending);
}

/// Records a launch. So much of the driver runs between two launches that each finds the caches cold,
/// and its cost is the code and the data that it touches.
#[inline(never)]
pub fn launch(traced: &Traced, positions: LaunchPositions, pending: &Pending) -> u64 {
    let Some(thread) = Thread::known() else { return any_call(traced, pending) };
    let Some(_in_call) = thread.enter(pending.frame()) else { return pending.proceed() };
    let (call, cuda) = (call_on(thread, traced, pending), &thread.process.cuda);
    let has_site = cuda.resources.has_registered();
    thread.guard(|| {
        let time = thread.writer().now();
        enter(thread, traced, &call, time);
        if has_site {
            let [kernel, ..] = positions.pick(pending.words());
            thread.sites.borrow_mut().send(&mut thread.writer(), pending.frame(), pending.memory(), kernel);
        }
    });
    let returned = pending.proceed();
    if !thread.is_in(pending.frame()) {
        return returned;
    }
    if returned as u32 == 0 {
        thread.guard(|| {
            cuda.after_launch(&thread.kernels, &call, positions, true);
            let mut writer = thread.writer();
            let time = writer.now();
            writer.order();
            writer.leave_short(time, Outcome { result: 0, returned: None });
            writer.give_back_room();
            writer.prefetch(3);
        });
    } else {
        guard_rarely(thread, &|| _ = after(thread, traced, &call, pending, returned, has_site));
    }
    breakpoint::offer(thread, pending);
    returned
}

#[cold]
#[inline(never)]
fn guard_rarely(thread: &Thread, work: &dyn Fn()) {
    thread.guard(work);
}

#[inline(never)]
pub fn any_call(traced: &Traced, pending: &Pending) -> u64 {
    let Some(thread) = Thread::current() else { return pending.proceed() };
    let Some(_in_call) = thread.enter(pending.frame()) else { return pending.proceed() };
    let call = call_on(thread, traced, pending);
    if traced.function.is_rarely_recorded()
        && thread.guard(|| is_worth_recording(thread, &call)) != Some(true)
    {
        return pending.proceed();
    }

    let has_site = thread.guard(|| before(thread, traced, &call, pending)) == Some(true);
    let returned = if traced.function.effect == Effect::DebugCallback {
        // SAFETY: that is the function that has this effect.
        unsafe { watched::set_debug_callback(thread, pending) }
    } else if let Some(simulator) = &thread.process.simulator {
        match simulator.verdict(&call.arguments, pending.real()) {
            Verdict::Proceed => pending.proceed(),
            Verdict::Served(returned) => returned,
            Verdict::Refused(error) => {
                thread.gl.raise(error);
                0
            }
        }
    } else {
        pending.proceed()
    };
    if thread.is_in(pending.frame())
        && let Some(result) = thread.guard(|| after(thread, traced, &call, pending, returned, has_site))
        && (!traced.is_local || result != 0)
    {
        breakpoint::offer(thread, pending);
    }
    returned
}

fn is_worth_recording(thread: &Thread, call: &Call) -> bool {
    if call.arguments.function.api() == Api::Vulkan {
        thread.process.vulkan.is_worth_recording(call)
    } else if call.effect() == Effect::StoreQuery && thread.process.cuda.resources.shares_storage() {
        // A query's result can be how the program learns that GL is done with shared storage.
        true
    } else {
        thread.gl.is_worth_recording(&thread.process.gl, call)
    }
}

#[inline(always)]
fn call_on<'call>(thread: &'call Thread, traced: &Traced, pending: &Pending<'call>) -> Call<'call> {
    let arguments = Arguments { function: traced.function, words: pending.words(), memory: pending.memory() };
    Call { arguments, writer: &thread.writer, blobs: thread.blobs.as_ref(), decoded: &thread.decoded }
}

#[inline(always)]
fn enter(thread: &Thread, traced: &Traced, call: &Call, time: u64) {
    if traced.is_short {
        thread.writer().enter_short(traced.function.id, time, call.arguments.words);
    } else {
        thread.writer().enter_with_pointers(&call.arguments, time);
    }
}

/// Everything is published now, so that a call that crashes is in the trace. Says whether its site is.
#[inline(always)]
fn before(thread: &Thread, traced: &Traced, call: &Call, pending: &Pending) -> bool {
    let earlier_error = if traced.api == Api::Gl { thread.gl.take_error() } else { 0 };
    enter(thread, traced, call, time(traced, thread));
    if earlier_error != 0 {
        thread.writer().earlier_gl_error(earlier_error);
    }
    if traced.is_local {
        return false;
    }
    let cuda = &thread.process.cuda;
    let is_watched = cuda.resources.watches(traced.function.effect);
    let has_site = match traced.site {
        Wanted::Always => true,
        Wanted::OnceShared => cuda.resources.has_registered(),
        Wanted::WhileMapped => is_watched || cuda.resources.has_mapping(),
        Wanted::OnFailure => false,
    };
    if has_site {
        send_site(thread, pending);
    }
    if traced.is_described {
        external::before(call);
        cuda.resources.follow_import(&call.decode());
    }
    match traced.api {
        Api::Gl => {
            if is_watched && cuda.resources.has_ever_mapped() {
                gl::send_samples(&thread.gl, call);
            }
            if traced.function.effect == Effect::Label {
                cuda.follow_label();
            }
            gl::before(&thread.gl, call, traced.has_data, cuda.resources.has_mapping());
        }
        Api::Window => {}
        Api::Vulkan => thread.process.vulkan.before(call),
        Api::Cuda => {
            if RegisterOp::includes(traced.function.effect)
                && runtime::current::is_first_unobserved(pending.frame())
            {
                thread.writer().fact(facts::RUNTIME_UNOBSERVED, 1u64);
            }
            if traced.function.effect == Effect::HostFunction && cuda.resources.has_mapping() {
                host_functions::watch(thread, call);
            }
            for buffer in cuda.before(call) {
                gl::contents::send_whole_mapping(&thread.gl, call, buffer);
            }
        }
    }
    has_site
}

/// Gives the call's result.
#[inline(always)]
fn after(thread: &Thread, traced: &Traced, call: &Call, pending: &Pending, word: u64, has_site: bool) -> u32 {
    let (process, function) = (thread.process, traced.function);
    let result = match traced.api {
        Api::Gl if traced.is_local => thread.gl.error_of_call(),
        Api::Gl => gl::after(&thread.gl, call, traced.has_data),
        Api::Window => thread.gl.after_window_call(&process.gl, call, pending.real(), word),
        Api::Vulkan => {
            if word as u32 == 0 {
                process.vulkan.after(call);
            }
            word as u32
        }
        Api::Cuda => {
            process.cuda.after(&thread.kernels, call, word as u32);
            word as u32
        }
    };
    if traced.is_described && result == 0 {
        external::after(call);
    }
    if let (Api::Gl | Api::Window, Some(simulator)) = (traced.api, &process.simulator) {
        simulator.report(&call.arguments, word, result);
    }
    if result != 0 && function.is_failure(result) {
        report_failure(thread, pending, has_site);
        runtime::current::note_driver_error(result);
    }
    let returns_value = !matches!(function.returns, None | Some(Scalar::Status | Scalar::Success));
    let (time, outcome) = (time(traced, thread), Outcome { result, returned: returns_value.then_some(word) });
    let mut writer = thread.writer();
    // A call that only sets its own context's state may as well end where it began.
    if !traced.is_local {
        writer.order();
    }
    if traced.is_short || result != 0 {
        writer.leave_short(time, outcome);
    } else {
        writer.leave_with_outputs(&call.arguments, time, outcome);
    }
    if !traced.is_short {
        writer.give_back_room();
    }
    writer.prefetch(8);
    result
}

fn send_site(thread: &Thread, pending: &Pending) {
    thread.sites.borrow_mut().send(&mut thread.writer(), pending.frame(), pending.memory(), 0);
}

fn report_failure(thread: &Thread, pending: &Pending, has_site: bool) {
    if !has_site {
        send_site(thread, pending);
    }
    thread.writer().failed();
}

/// Reading the clock would cost a GL call more than all the rest.
#[inline(always)]
fn time(traced: &Traced, thread: &Thread) -> u64 {
    if traced.api == Api::Gl { 0 } else { thread.writer().now() }
}

#[cfg(test)]
mod tests {
    use cugltrace_format::Type;

    use super::*;

    #[test]
    fn a_launch_has_no_outputs_and_a_site_once_something_is_shared() {
        for function in Function::all().filter(|function| Traced::new(function).launch.is_some()) {
            assert!(matches!(Wanted::of(function), Wanted::OnceShared), "{}", function.name);
            assert!(!function.parameters.iter().any(|parameter| matches!(parameter.ty, Type::Out(_))));
        }
    }

    #[test]
    fn only_gl_calls_are_taken_for_state_calls() {
        let apis = Function::all().map(Traced::new).filter(|traced| traced.is_local).map(|traced| traced.api);
        let mut apis: Vec<_> = apis.collect();
        apis.dedup();
        assert_eq!(apis, [Api::Gl]);
    }
}
