//! Every object whose contents a GL call reads or writes.

use cugltrace_format::names::gl;
use cugltrace_format::op::ObjectKind;
use cugltrace_format::{Call, Effect, facts};

use super::bindings::Feedback;
use super::context::{GlContext, copied};
use super::object::Objects;
use super::scene::GlScene;
use crate::arguments::Arguments;
use crate::ids::ObjectId;

/// One object that a call uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    /// The object.
    pub object: ObjectId,
    /// How the call reaches it.
    pub role: Role,
    /// Whether the call may write it.
    pub writes: bool,
}

/// How a call reaches an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// By its name or target.
    Direct,
    /// As the pack or unpack buffer.
    PixelBuffer,
    /// As part of a framebuffer.
    Attachment,
    /// As the source of an enabled array.
    Vertices,
    /// As the element array.
    Indices,
    /// As the source of a draw's or dispatch's parameters.
    Indirect,
    /// As the destination of transform feedback.
    Feedback,
    /// Through this target and unit or index, which the current program uses.
    Program(u32, u32),
    /// It is bound to this target and unit or index, but the program is not known to use that.
    OnlyBound(u32, u32),
}

/// The objects whose contents a call reads or writes. Giving an object new storage is not a use.
pub(crate) fn of(scene: &GlScene) -> Vec<Use> {
    let mut uses =
        Uses { call: scene.call, context: scene.context, objects: scene.objects, found: Vec::new() };
    if may_queue_work(scene.call.function.effect) {
        uses.collect();
        if let Some(transfer) = scene.transfer() {
            uses.add(transfer.buffer, Role::PixelBuffer, transfer.packs);
        }
    }
    uses.found
}

/// Whether a call may give the GPU something to do with an object's contents.
pub(super) fn may_queue_work(effect: Effect) -> bool {
    use Effect::*;
    matches!(
        effect,
        BufferData
            | BufferStorage
            | WriteBuffer
            | ReadBuffer
            | ClearBuffer
            | InvalidateBuffer
            | StoreQuery
            | CopyBuffer
            | MapBuffer
            | FlushBuffer
            | UnmapBuffer
            | TextureImage
            | WriteTexture
            | InvalidateTexture
            | ReadTexture
            | GenerateMipmap
            | CopyImage
            | ReadPixels
            | DrawPixels
            | Blit
            | Clear
            | Draw
            | Begin
            | Dispatch
    )
}

struct Uses<'a> {
    call: &'a Call,
    context: &'a GlContext,
    objects: &'a Objects,
    found: Vec<Use>,
}

impl Uses<'_> {
    fn collect(&mut self) {
        use Effect::*;
        let (call, bindings) = (self.call, &self.context.bindings);
        let framebuffer = |name, bound| call.number(name).map_or(bound, |name| name as u32);
        match call.function.effect {
            ReadBuffer | ReadTexture => self.add_subject(false),
            WriteBuffer | ClearBuffer | InvalidateBuffer | StoreQuery | MapBuffer | InvalidateTexture
            | GenerateMipmap => self.add_subject(true),
            effect @ (WriteTexture | TextureImage) => {
                if effect == WriteTexture {
                    self.add_subject(true);
                }
                if call.arg("x").is_some() {
                    self.add_attachments(bindings.framebuffers.read, false);
                }
            }
            CopyBuffer => {
                let sides = copied(self.objects, self.context, call).into_iter().flatten();
                sides.zip([false, true]).for_each(|(id, writes)| self.add(Some(id), Role::Direct, writes));
            }
            CopyImage => {
                for (name, target, writes) in
                    [("srcName", "srcTarget", false), ("dstName", "dstTarget", true)]
                {
                    let kind = ObjectKind::of_image(call.uint(target));
                    self.add(
                        self.objects.named(self.context.group, kind, call.uint(name)),
                        Role::Direct,
                        writes,
                    );
                }
            }
            ReadPixels => self.add_attachments(bindings.framebuffers.read, false),
            Blit => {
                self.add_attachments(framebuffer("readFramebuffer", bindings.framebuffers.read), false);
                self.add_attachments(framebuffer("drawFramebuffer", bindings.framebuffers.draw), true);
            }
            Clear | DrawPixels => {
                self.add_attachments(framebuffer("framebuffer", bindings.framebuffers.draw), true)
            }
            Draw | Begin => self.add_draw(),
            Dispatch => {
                if call.arg("indirect").is_some() {
                    self.add(bindings.buffer(gl::DISPATCH_INDIRECT_BUFFER), Role::Indirect, false);
                }
                self.add_slots();
            }
            _ => {}
        }
    }

    /// Using a buffer texture or a view uses the object whose storage that shows.
    fn add(&mut self, object: Option<ObjectId>, role: Role, writes: bool) {
        /// Views can be made of views, but a damaged trace could make a ring of them.
        const MOST_LINKS: usize = 8;
        let parent = |&id: &ObjectId| self.objects.get(id)?.image()?.parent;
        let chain = std::iter::successors(object, parent).take(MOST_LINKS);
        let living = chain.filter(|&id| self.objects.get(id).is_some());
        self.found.extend(living.map(|object| Use { object, role, writes }));
    }

    fn add_subject(&mut self, writes: bool) {
        self.add(self.context.subject(self.objects, self.call).ok(), Role::Direct, writes);
    }

    /// Only colour attachments can be shared, so a call that leaves colour alone uses none that matter.
    fn add_attachments(&mut self, framebuffer: u32, writes: bool) {
        /// `GL_COLOR`
        const COLOR: u64 = 0x1800;
        let touches_colour =
            self.call.number("mask").is_none_or(|mask| mask as u32 & gl::COLOR_BUFFER_BIT != 0)
                && self.call.number("buffer").is_none_or(|buffer| buffer == COLOR);
        let Some(attachments) = self.context.bindings.framebuffers.attachments.get(&framebuffer) else {
            return;
        };
        let colours = attachments.keys().filter(|&&point| point < gl::DEPTH_ATTACHMENT).count();
        for (&point, &id) in attachments {
            let is_colour = point < gl::DEPTH_ATTACHMENT;
            // A read takes one colour attachment, and `glReadBuffer`, which picks it, is not traced.
            let role = if is_colour && !writes && colours > 1 {
                Role::OnlyBound(gl::READ_FRAMEBUFFER, point - gl::COLOR_ATTACHMENT0.min(point))
            } else {
                Role::Attachment
            };
            if touches_colour || !is_colour {
                self.add(Some(id), role, writes);
            }
        }
    }

    fn add_draw(&mut self) {
        let (call, bindings) = (self.call, &self.context.bindings);
        if call.function.effect == Effect::Draw {
            bindings.vertex_arrays.enabled_buffers().for_each(|id| self.add(Some(id), Role::Vertices, false));
        }
        for (parameter, target, role) in [
            ("type", gl::ELEMENT_ARRAY_BUFFER, Role::Indices),
            ("indirect", gl::DRAW_INDIRECT_BUFFER, Role::Indirect),
            ("maxdrawcount", gl::PARAMETER_BUFFER, Role::Indirect),
        ] {
            self.add(call.arg(parameter).and_then(|_| bindings.buffer(target)), role, false);
        }
        for (&(feedback, _), &id) in &bindings.feedback_buffers {
            if bindings.feedback_state == Feedback::Active && feedback == bindings.feedback {
                self.add(Some(id), Role::Feedback, true);
            }
        }
        self.add_attachments(bindings.framebuffers.draw, true);
        self.add_slots();
    }

    fn add_slots(&mut self) {
        let used =
            self.call.details().facts.get(facts::PROGRAM_BINDINGS).map_or(&[][..], |pairs| pairs.numbers());
        for (&(target, index), &id) in &self.context.bindings.slots {
            let is_used = used.chunks(2).any(|pair| pair == [u64::from(target), u64::from(index)]);
            let role = if is_used { Role::Program(target, index) } else { Role::OnlyBound(target, index) };
            let writes =
                matches!(target, gl::SHADER_STORAGE_BUFFER | gl::ATOMIC_COUNTER_BUFFER | facts::IMAGE_UNIT);
            self.add(Some(id), role, writes);
        }
    }
}
