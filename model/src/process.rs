//! One process, whose parts each call is handed to.

use cugltrace_format::op::{GlOp, Op, Property};
use cugltrace_format::{Api, Call, Effect};

use crate::cuda::Cuda;
use crate::gl::Gl;
use crate::limit::OBJECTS_IN_A_PROCESS;
use crate::order::{Queue, Timeline};
use crate::sharing::{Sharing, Update};

/// The state of one process.
#[derive(Clone, Default)]
pub struct Process {
    /// Its GL contexts and objects.
    pub gl: Gl,
    /// Its CUDA contexts, memory and streams.
    pub cuda: Cuda,
    /// What joins the two.
    pub sharing: Sharing,
    pub(crate) timeline: Timeline,
}

impl Process {
    #[inline]
    pub(crate) fn apply(&mut self, call: &Call, result: u32) {
        match call.op() {
            Op::Window(op) => {
                let groups = self.gl.objects.groups();
                if let Some(action) = self.gl.window_action(call, op).filter(|_| result == 0) {
                    self.timeline.apply_gl(action, call);
                }
                self.gl.apply_window_call(call, op, result);
                if result == 0 {
                    self.update(call).follow_window(op, groups);
                }
            }
            Op::Gl(op) => self.apply_gl(call, op, result),
            Op::Cuda(op) => self.update(call).apply(op, result),
            Op::Vulkan(op) if result == 0 => _ = self.update(call).follow_vulkan(op),
            Op::Unknown if call.function.api() == Api::Cuda && result != 0 => {
                self.cuda.apply_failure(call, result)
            }
            Op::Runtime(_) | Op::Vulkan(_) | Op::Unknown => {}
        }
    }

    #[inline]
    fn apply_gl(&mut self, call: &Call, op: GlOp, result: u32) {
        if result == 0 {
            if self.sharing.external.is_in_gl() || matches!(op, GlOp::External(_)) {
                self.update(call).follow_gl(op);
            }
            let Self { gl, sharing, timeline, .. } = self;
            let shares = sharing.resources.made() > 0;
            if !call.function.effect.is(Property::SetsState)
                && let Some(action) = gl.follow_progress(call, op, shares)
            {
                timeline.apply_gl(action, call);
            }
            if shares || call.function.effect == Effect::ReadPixels {
                sharing.writes.follow_gl(gl, &sharing.resources, call, op);
            }
        }
        if let Some(change) = self.gl.apply(call, op, result) {
            if !self.sharing.external.storages.is_empty() {
                self.update(call).follow_gl_change(op, &change);
            }
            self.sharing.apply_gl_change(&mut self.gl.objects, change);
        }
    }

    fn update<'a>(&'a mut self, call: &'a Call) -> Update<'a> {
        let Self { gl, cuda, sharing, timeline } = self;
        Update { call, gl, cuda, timeline, sharing }
    }

    pub(crate) fn end_thread(&mut self, thread: u32) {
        self.gl.end_thread(thread);
        if let Some((context, stream)) = self.cuda.end_thread(thread) {
            self.timeline.end_queue(Queue::Stream(context, stream));
        }
    }

    /// How many objects it keeps.
    pub(crate) fn size(&self) -> usize {
        OBJECTS_IN_A_PROCESS
            + self.gl.size()
            + self.cuda.size()
            + self.sharing.resources.size()
            + self.sharing.external.size()
            + self.timeline.size()
    }
}
