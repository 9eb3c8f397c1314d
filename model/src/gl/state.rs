//! A process's contexts, and the EGL, GLX and WGL calls that make them current.

use cugltrace_format::names::egl;
use cugltrace_format::op::{ControlOp, GlOp, ObjectKind, Ordering, WindowOp};
use cugltrace_format::{Call, Family};
use rustc_hash::FxHashMap;
use slotmap::SlotMap;

use super::action::{self, Action, Fence, Step};
use super::apply::{self, Change};
use super::bindings::Bindings;
use super::context::{Driver, GlContext};
use super::object::Objects;
use super::progress::Progress;
use super::scene::{Claims, GlScene};
use crate::ids::ObjectId;
use crate::moment::Moment;
use crate::prediction::{Check, Prediction, Reason, UNKNOWN, require, require_known};

slotmap::new_key_type! { struct GlContextId; }

/// `EGL_OPENGL_ES_API` and `EGL_OPENGL_API`
const APIS: [u32; 2] = [0x30A0, 0x30A2];

/// The result of a window system's call that failed.
const FAILURE: u32 = 1;

/// The GL state of one process.
#[derive(Clone, Default)]
pub struct Gl {
    /// Every buffer, texture and renderbuffer.
    pub objects: Objects,

    contexts: SlotMap<GlContextId, GlContext>,
    by_handle: FxHashMap<u64, GlContextId>,
    threads: FxHashMap<u32, GlThread>,
    contexts_made: u32,
    /// For each display that counts references, how many it has.
    references: FxHashMap<u64, u64>,
    /// Some context has [hidden its errors](GlContext::hides_errors).
    pub(crate) may_hide_errors: bool,
}

/// How a thread came to have its context, or none.
#[derive(Clone, Default)]
pub struct GlThread {
    /// The last call that changed its context.
    pub changed: Option<Moment>,
    /// A later call that failed to make a context, or to make one current.
    pub refused: Option<Moment>,
    context: Option<GlContextId>,
}

impl Gl {
    /// The context that is current on a thread.
    #[inline]
    pub fn current(&self, thread: u32) -> Option<&GlContext> {
        self.contexts.get(self.current_id(thread)?)
    }

    /// The object that has this name in a thread's context.
    pub fn object(&self, thread: u32, kind: ObjectKind, name: u32) -> Option<ObjectId> {
        self.objects.named(self.current(thread)?.group, kind, name)
    }

    /// A thread that has called the window system.
    pub fn thread(&self, thread: u32) -> Option<&GlThread> {
        self.threads.get(&thread)
    }

    /// The living context with this handle.
    pub fn context(&self, handle: u64) -> Option<&GlContext> {
        self.contexts.get(*self.by_handle.get(&handle)?)
    }

    /// Every living context.
    pub fn contexts(&self) -> impl Iterator<Item = &GlContext> {
        self.contexts.values()
    }

    /// Whether a display has so many references that the next `eglTerminate` leaves it alive.
    pub fn outlives_terminate(&self, display: u64) -> bool {
        self.references.get(&display).is_some_and(|&count| count > 1)
    }

    #[inline]
    fn current_id(&self, thread: u32) -> Option<GlContextId> {
        self.threads.get(&thread)?.context
    }

    /// A context that is current on the thread stays taken: neither EGL nor GLX releases it. WGL may.
    pub(crate) fn end_thread(&mut self, thread: u32) {
        if let Some(context) =
            self.threads.remove(&thread).and_then(|ended| self.contexts.get_mut(ended.context?))
            && context.created.function.family == Family::Wgl
        {
            context.thread = None;
        }
    }

    /// How many objects it keeps.
    pub(crate) fn size(&self) -> usize {
        self.objects.size()
            + self.threads.len()
            + self.references.len()
            + self
                .contexts
                .values()
                .map(|context| {
                    1 + context.bindings.size()
                        + context.progress.size()
                        + context.open_list.as_ref().map_or(0, |open| open.list.size())
                })
                .sum::<usize>()
    }

    #[inline]
    pub(crate) fn apply(&mut self, call: &Call, op: GlOp, result: u32) -> Option<Change> {
        // Without a context, GL calls do nothing.
        let context = self.contexts.get_mut(self.current_id(call.thread)?)?;
        apply::apply(&mut self.objects, context, call, op, result)
    }

    /// Whether the program knows that a thread's context has finished all work on an object.
    pub(crate) fn has_finished_with(&self, thread: u32, object: Option<ObjectId>) -> bool {
        self.current(thread).is_some_and(|context| context.progress.has_finished_with(object))
    }

    /// A call beside the context that is current on its thread.
    #[inline]
    pub(crate) fn scene<'a>(&'a self, call: &'a Call) -> Option<GlScene<'a>> {
        Some(GlScene {
            call,
            context: self.current(call.thread)?,
            objects: &self.objects,
            claims: Claims::default(),
        })
    }

    /// Takes in the work that a call queues or waits for. Unless the process `shares` something, it does not matter
    /// which objects the work uses.
    #[inline]
    pub(crate) fn follow_progress(&mut self, call: &Call, op: GlOp, shares: bool) -> Option<Action> {
        let id = self.current_id(call.thread)?;
        let context = self.contexts.get(id)?;
        let (number, group) = (context.number, context.group);
        let scene = GlScene { call, context, objects: &self.objects, claims: Claims::default() };
        match Step::of(&scene, op)? {
            Step::Queue => {
                let objects =
                    (shares && context.progress.wants_objects()).then(|| action::objects_of(&scene));
                self.contexts[id].progress.queue(call, objects);
                None
            }
            Step::Finish => {
                self.contexts[id].progress.finish(call);
                Some(Action::Finish(number))
            }
            Step::Ask => Some(Action::MaySignal(number)),
            Step::AddFence => {
                self.contexts[id].progress.add_fence(call);
                Some(Action::RecordFence(number, Fence::Gl(group, call.returned.number()?)))
            }
            Step::UseFence => {
                for context in self.contexts.values_mut().filter(|context| context.group == group) {
                    context.progress.follow_fences(call);
                }
                let fence = Fence::Gl(group, call.handles().next()?.value);
                match op {
                    GlOp::Control(ControlOp::DeleteSync) => Some(Action::ClearFence(fence)),
                    GlOp::Control(ControlOp::GlOrdering { ordering: Ordering::ServerWait }) => {
                        Some(Action::WaitFence(number, fence))
                    }
                    _ => call.reached_fence().and(Some(Action::FinishFence(fence))),
                }
            }
        }
    }

    /// What an EGL, GLX or WGL call that succeeds means for the order of work.
    pub(crate) fn window_action(&self, call: &Call, op: WindowOp) -> Option<Action> {
        let number = || Some(self.current(call.thread)?.number);
        Some(match op {
            WindowOp::AwaitGl { has_finished: true, sync: Some(sync) } => {
                Action::FinishFence(Fence::Egl(sync))
            }
            WindowOp::AwaitGl { has_finished: true, sync: None } => Action::Finish(number()?),
            WindowOp::CreateEglSync { sync, event: Some(event), .. } => {
                Action::CopyEvent(event, Fence::Egl(sync?))
            }
            WindowOp::CreateEglSync { sync, kind: egl::SYNC_FENCE, .. } => {
                Action::RecordFence(number()?, Fence::Egl(sync?))
            }
            WindowOp::CreateEglSync { sync: Some(sync), .. } | WindowOp::DestroyEglSync { sync } => {
                Action::ClearFence(Fence::Egl(sync))
            }
            WindowOp::WaitEglSync { sync } => Action::WaitFence(number()?, Fence::Egl(sync)),
            WindowOp::SwapBuffers => Action::Swap(number()?),
            WindowOp::DestroyGlContext { context, .. } => Action::MaySignal(self.context(context)?.number),
            _ => return None,
        })
    }

    pub(crate) fn apply_window_call(&mut self, call: &Call, op: WindowOp, result: u32) {
        match op {
            WindowOp::CreateGlContext { .. } | WindowOp::MakeCurrent { .. } if result != 0 => {
                self.threads.entry(call.thread).or_default().refused = Some(call.into());
            }
            _ if result != 0 => {}
            WindowOp::CreateGlContext { context: None | Some(0), .. } | WindowOp::BindApi { .. } => {}
            WindowOp::CreateGlContext { context: Some(handle), display, share } => {
                self.create(call, handle, display, self.context(share).map(|share| share.group));
            }
            WindowOp::MakeCurrent { context, display, .. } => self.make_current(call, context, display),
            WindowOp::ShareLists { share, context } => self.share_lists(share, context),
            WindowOp::DestroyGlContext { context, releases } => {
                if releases && self.by_handle.get(&context).copied() == self.current_id(call.thread) {
                    self.make_current(call, 0, 0);
                }
                self.destroy(call, context)
            }
            WindowOp::GetDisplay { display: Some(display), counts_references: true } => {
                _ = self.references.entry(display).or_default()
            }
            WindowOp::GetDisplay { .. } => {}
            WindowOp::InitializeDisplay { display } => {
                _ = self.references.entry(display).and_modify(|count| *count += 1)
            }
            WindowOp::TerminateDisplay { display } => self.terminate(call, display),
            // A trace before format 1.2 lacks the making of an EGL fence, so that may come after any work.
            WindowOp::AwaitGl { has_finished: true, .. } => {
                for context in self.contexts.values_mut() {
                    context.progress.finish(call);
                }
            }
            WindowOp::AwaitGl { has_finished: false, .. }
            | WindowOp::CreateEglSync { .. }
            | WindowOp::WaitEglSync { .. }
            | WindowOp::DestroyEglSync { .. }
            | WindowOp::CreateEglImage { .. }
            | WindowOp::DestroyEglImage { .. }
            | WindowOp::SwapBuffers => {}
        }
    }

    fn share_lists(&mut self, first: u64, second: u64) {
        let Some((first, second)) = self.context(first).zip(self.context(second)) else { return };
        let groups = [first.group, second.group];
        let kept = self.objects.merge_groups(first.group, second.group);
        for context in self.contexts.values_mut().filter(|context| groups.contains(&context.group)) {
            context.group = kept;
        }
    }

    fn terminate(&mut self, call: &Call, display: u64) {
        if !self.outlives_terminate(display) {
            for (handle, id) in self.by_handle.clone() {
                if self.contexts[id].display == display {
                    self.destroy(call, handle);
                }
            }
        }
        self.references.entry(display).and_modify(|count| *count = count.saturating_sub(1));
    }

    fn create(&mut self, call: &Call, handle: u64, display: u64, group: Option<u32>) -> GlContextId {
        self.contexts_made = self.contexts_made.wrapping_add(1);
        let group = group.unwrap_or(self.contexts_made);
        self.objects.join_group(group);
        // Closing an X display frees its contexts unseen, so a handle can come round again.
        self.destroy(call, handle);
        let id = self.contexts.insert(GlContext {
            number: self.contexts_made,
            group,
            created: call.into(),
            driver: None,
            thread: None,
            progress: Progress::default(),
            is_within_begin: false,
            primitive_inputs: None,
            open_list: None,
            bindings: Bindings::default(),
            display,
            destroyed: None,
        });
        self.by_handle.insert(handle, id);
        id
    }

    fn make_current(&mut self, call: &Call, handle: u64, display: u64) {
        let known = self.by_handle.get(&handle).copied();
        let next = (handle != 0).then(|| known.unwrap_or_else(|| self.create(call, handle, display, None)));
        let thread = self.threads.entry(call.thread).or_default();
        let previous = thread.context;
        if previous != next {
            *thread = GlThread { changed: Some(call.into()), refused: None, context: next };
        }
        if let Some(id) = previous.filter(|_| previous != next) {
            if let Some(context) = self.contexts.get_mut(id) {
                context.thread = None;
            }
            self.reap(id);
        }
        if let Some(id) = next {
            let context = &mut self.contexts[id];
            context.thread = Some(call.thread);
            context.driver = Driver::described_by(&call.details().facts).or(context.driver.take());
            self.may_hide_errors |= context.hides_errors();
        }
    }

    fn destroy(&mut self, call: &Call, handle: u64) {
        if let Some(id) = self.by_handle.remove(&handle) {
            self.contexts[id].destroyed = Some(call.into());
            self.reap(id);
        }
    }

    fn reap(&mut self, id: GlContextId) {
        if let Some(GlContext { thread: None, destroyed: Some(destroyed), group, .. }) = self.contexts.get(id)
        {
            self.objects.leave_group(*group, destroyed);
            self.contexts.remove(id);
        }
    }
}

pub(crate) fn check_window_call(gl: &Gl, thread: u32, op: WindowOp) -> Check {
    let known = |handle| gl.context(handle).ok_or(Prediction::Unknown);
    match op {
        WindowOp::MakeCurrent { context, has_surface, .. } => {
            if context != 0
                && let Some(other) = known(context)?.thread
            {
                require(other == thread, FAILURE, Reason::CurrentElsewhere(other))?;
            }
            // Surfaces are not traced.
            require_known(!has_surface)
        }
        WindowOp::BindApi { api } => require_known(APIS.contains(&api)),
        WindowOp::DestroyGlContext { context, releases } => match known(context)?.thread {
            Some(other) if releases => require(other == thread, FAILURE, Reason::CurrentElsewhere(other)),
            _ => Ok(()),
        },
        WindowOp::CreateEglImage { context, source: Some(source), .. } => {
            let id = gl.objects.named(known(context)?.group, source.kind, source.name);
            let image = id.and_then(|id| gl.objects[id].image());
            let has_level =
                image.is_some_and(|image| image.is_external || image.levels.contains_key(&source.level));
            require(has_level, FAILURE, Reason::Invalid("the object has no storage at that level"))
                .and(UNKNOWN)
        }
        WindowOp::GetDisplay { .. } | WindowOp::InitializeDisplay { .. } => UNKNOWN,
        WindowOp::CreateGlContext { .. }
        | WindowOp::ShareLists { .. }
        | WindowOp::TerminateDisplay { .. }
        | WindowOp::AwaitGl { .. }
        | WindowOp::CreateEglSync { .. }
        | WindowOp::WaitEglSync { .. }
        | WindowOp::DestroyEglSync { .. }
        | WindowOp::CreateEglImage { .. }
        | WindowOp::DestroyEglImage { .. }
        | WindowOp::SwapBuffers => UNKNOWN,
    }
}
