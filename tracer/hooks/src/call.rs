//! One traced call: what is sent before the real function runs, and what after.

use cugltrace_capture::Arguments;
use cugltrace_format::{Api, Effect, Function, Scalar, short};

use crate::hook::Pending;
use crate::link::Outcome;
use crate::platform::MEMORY;
use crate::sites::{self, Wanted};
use crate::thread::Thread;
use crate::{cuda, gl};

/// A function of the table, with what can be worked out about it at compile time.
pub struct Traced {
    pub function: &'static Function,
    pub api: Api,
    /// It takes only numbers.
    pub is_short: bool,
    /// It only sets state of the calling thread's own GL context. Most calls are of this kind.
    pub is_local: bool,
    /// It is both of those, and returns nothing.
    pub is_quick: bool,
    /// It launches a kernel, and takes only numbers.
    pub is_short_launch: bool,
    /// It has a parameter whose bytes are recorded as contents.
    pub has_data: bool,
    site: Wanted,
}

impl Traced {
    pub const fn new(function: &'static Function) -> Self {
        use Effect::*;
        let is_local = matches!(
            function.effect,
            BindBuffer
                | BindIndexedBuffers
                | ActiveTexture
                | BindTextures
                | BindImages
                | PixelStore
                | BindRenderbuffer
                | BindFramebuffer
                | BindVertexArray
                | AttributePointer
                | FixedPointer
                | ClientActiveTexture
                | EnableArray
                | DisableArray
                | BindVertexBuffers
                | AttributeBinding
                | ElementBuffer
                | BindFeedback
                | DebugGroup
        );
        let site = if is_local { Wanted::OnFailure } else { Wanted::of(function) };
        let is_short = short::fits(function);
        let is_quick = is_short && is_local && function.returns.is_none();
        let is_short_launch = is_short && matches!(function.effect, Launch);
        let has_data = gl::contents::has_data(function);
        Self { function, api: function.api(), is_short, is_local, is_quick, is_short_launch, has_data, site }
    }
}

/// A traced call on its thread.
pub struct Call<'a> {
    pub thread: &'static Thread,
    pub arguments: Arguments<'a>,
}

impl Call<'_> {
    #[inline]
    pub fn effect(&self) -> Effect {
        self.arguments.function.effect
    }

    /// The raw argument for the parameter called `name`.
    pub fn word(&self, name: &str) -> Option<u64> {
        self.arguments.word(name)
    }
}

/// What [`trace`] does for the commonest calls, those that are short and local, with nothing else in the way.
#[inline(always)]
pub fn trace_quickly(traced: &Traced, pending: &Pending) -> u64 {
    let Some(thread) = Thread::known().filter(|thread| thread.process.simulator.is_none()) else {
        return trace(traced, pending);
    };
    let Some(_in_call) = thread.enter(pending.frame) else { return pending.proceed() };
    let earlier_error = gl::take_error(thread);
    if let Some(mut link) = thread.link_if_usable() {
        link.enter_short(traced.function.id, 0, pending.words);
    }
    if earlier_error != 0 {
        guard_rarely(thread, &|| gl::report_earlier_error(thread, earlier_error));
    }
    let returned = pending.proceed();
    if thread.is_in(pending.frame) {
        let result = gl::error_of_call(thread);
        if result != 0 {
            guard_rarely(thread, &|| report_failure(thread, pending, false));
        }
        if let Some(mut link) = thread.link_if_usable() {
            link.leave_short(0, Outcome { result, returned: None });
        }
    }
    returned
}

/// What [`trace`] does for a launch in a process that shares nothing yet. So much of the driver runs
/// between two launches that each finds the caches cold, and its cost is the code that it touches.
#[inline(never)]
pub fn trace_launch(traced: &Traced, pending: &Pending) -> u64 {
    let Some(thread) = Thread::known().filter(|thread| !thread.process.cuda.has_registered()) else {
        return trace(traced, pending);
    };
    let Some(_in_call) = thread.enter(pending.frame) else { return pending.proceed() };
    if let Some(mut link) = thread.link_if_usable() {
        let time = link.now(thread.process.header);
        link.enter_short(traced.function.id, time, pending.words);
    }
    let (returned, kernel) = (pending.proceed(), pending.words[0]);
    if !thread.is_in(pending.frame) {
        return returned;
    }
    if returned as u32 != 0 || !cuda::kernels::needs_only_name(thread, kernel) {
        let arguments = Arguments { function: traced.function, words: pending.words, memory: MEMORY };
        guard_rarely(thread, &|| after(traced, &Call { thread, arguments }, pending, returned, false));
    } else if let Some(mut link) = thread.link_if_usable() {
        let time = link.now(thread.process.header);
        link.kept_facts(kernel);
        link.leave_in_order(time);
    }
    returned
}

#[cold]
#[inline(never)]
fn guard_rarely(thread: &Thread, work: &dyn Fn()) {
    thread.guard(work);
}

#[inline(never)]
pub fn trace(traced: &Traced, pending: &Pending) -> u64 {
    let Some(thread) = Thread::current() else { return pending.proceed() };
    let Some(_in_call) = thread.enter(pending.frame) else { return pending.proceed() };
    let arguments = Arguments { function: traced.function, words: pending.words, memory: MEMORY };
    let call = Call { thread, arguments };

    let has_site = thread.guard(|| before(traced, &call, pending)) == Some(true);
    let returned = match traced.function.effect {
        Effect::DebugCallback => gl::debug::set_callback(thread, pending),
        _ if let (Api::Gl, Some(simulator)) = (traced.api, &thread.process.simulator) => {
            simulator.proceed(&call, pending)
        }
        _ => pending.proceed(),
    };
    if thread.is_in(pending.frame) {
        thread.guard(|| after(traced, &call, pending, returned, has_site));
    }
    returned
}

/// Everything is published now, so that a call that crashes is in the trace. Says whether its site is.
#[inline(always)]
fn before(traced: &Traced, call: &Call, pending: &Pending) -> bool {
    let thread = call.thread;
    let earlier_error = if traced.api == Api::Gl { gl::take_error(thread) } else { 0 };
    let time = time(traced, thread);
    thread.link().enter(traced, &call.arguments, time);
    if earlier_error != 0 {
        gl::report_earlier_error(thread, earlier_error);
    }
    if traced.is_local {
        return false;
    }
    let has_site = traced.site.is_due(thread.process);
    if has_site {
        sites::send(thread, pending.frame);
    }
    match traced.api {
        Api::Gl => gl::before(traced, call),
        Api::Window => {}
        Api::Cuda => cuda::before(call),
    }
    has_site
}

#[inline(always)]
fn after(traced: &Traced, call: &Call, pending: &Pending, word: u64, has_site: bool) {
    let (thread, function) = (call.thread, traced.function);
    let result = match traced.api {
        Api::Gl if traced.is_local => gl::error_of_call(thread),
        Api::Gl => gl::after(traced, call),
        Api::Window => gl::after_window_call(call, pending.real, word),
        Api::Cuda => cuda::after(call, word as u32),
    };
    if let (Api::Gl | Api::Window, Some(simulator)) = (traced.api, &thread.process.simulator) {
        simulator.report(call, word, result);
    }
    if result != 0 && function.is_failure(result) {
        report_failure(thread, pending, has_site);
    }
    let returned =
        function.returns.filter(|it| !matches!(it, Scalar::Status | Scalar::Success)).map(|_| word);
    let time = time(traced, thread);
    thread.link().leave(traced, &call.arguments, time, Outcome { result, returned });
}

fn report_failure(thread: &Thread, pending: &Pending, has_site: bool) {
    if !has_site {
        sites::send(thread, pending.frame);
    }
    thread.link().failed();
}

/// Reading the clock would cost a GL call more than all the rest.
#[inline(always)]
fn time(traced: &Traced, thread: &Thread) -> u64 {
    if traced.api == Api::Gl { 0 } else { thread.link().now(thread.process.header) }
}
