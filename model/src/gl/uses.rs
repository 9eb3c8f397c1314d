//! Every object whose contents a GL call reads or writes.

use cugltrace_format::facts;
use cugltrace_format::names::gl;
use cugltrace_format::op::{BufferOp, GlOp, ImageOp, Op, Property, RenderOp, TexelSource};

use super::bindings::Feedback;
use super::scene::GlScene;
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
    let mut uses = Uses { scene, found: Vec::new() };
    if scene.call.function.effect.is(Property::QueuesGlWork) {
        match scene.call.op() {
            Op::Gl(GlOp::Buffer(op)) => uses.add_buffer_op(op),
            Op::Gl(GlOp::Image(op)) => uses.add_image_op(op),
            Op::Gl(GlOp::Render(op)) => uses.add_render_op(op),
            Op::Gl(
                GlOp::Object(_)
                | GlOp::Binding(_)
                | GlOp::Framebuffer(_)
                | GlOp::VertexArray(_)
                | GlOp::Control(_),
            )
            | Op::Window(_)
            | Op::Cuda(_)
            | Op::Unknown => {}
        }
        if let Some(transfer) = scene.transfer() {
            uses.add(transfer.buffer, Role::PixelBuffer, transfer.packs);
        }
    }
    uses.found
}

struct Uses<'a> {
    scene: &'a GlScene<'a>,
    found: Vec<Use>,
}

impl Uses<'_> {
    fn add_buffer_op(&mut self, op: BufferOp) {
        use BufferOp::*;
        match op {
            ReadBuffer { .. } => self.add_subject(false),
            WriteBuffer { .. }
            | ClearBuffer { .. }
            | InvalidateBuffer { .. }
            | StoreQuery
            | MapBuffer { .. } => self.add_subject(true),
            CopyBuffer { source, destination, .. } => {
                if let (Ok(from), Ok(to)) = (self.scene.resolve(source), self.scene.resolve(destination)) {
                    self.add(Some(from), Role::Direct, false);
                    self.add(Some(to), Role::Direct, true);
                }
            }
            BufferData { .. }
            | BufferStorage { .. }
            | FlushBuffer { .. }
            | UnmapBuffer
            | QueryBuffer { .. } => {}
        }
    }

    fn add_image_op(&mut self, op: ImageOp) {
        use ImageOp::*;
        match op {
            ReadTexture => self.add_subject(false),
            WriteTexture { .. } | InvalidateTexture | GenerateMipmap => self.add_subject(true),
            CopyImage { source, destination } => {
                self.add(self.scene.resolve(source).ok(), Role::Direct, false);
                self.add(self.scene.resolve(destination).ok(), Role::Direct, true);
            }
            TextureImage { .. } | TextureStorage { .. } | RenderbufferStorage { .. } | ExternalImage => {}
            TextureParameter { .. } | TextureBuffer { .. } | TextureView { .. } => {}
        }
        if let WriteTexture { source } | TextureImage { source: Some(source), .. } = op
            && source == TexelSource::Framebuffer
        {
            self.add_attachments(None, false, true);
        }
    }

    fn add_render_op(&mut self, op: RenderOp) {
        let bindings = &self.scene.context.bindings;
        let buffer = |is_used: bool, target| bindings.buffer(target).filter(|_| is_used);
        match op {
            RenderOp::ReadPixels => self.add_attachments(None, false, true),
            RenderOp::DrawPixels => self.add_attachments(None, true, true),
            RenderOp::Blit { read, draw, has_colour } => {
                self.add_attachments(read, false, has_colour);
                self.add_attachments(draw, true, has_colour);
            }
            RenderOp::Clear { framebuffer, has_colour } => {
                self.add_attachments(framebuffer, true, has_colour)
            }
            RenderOp::Draw { is_indexed, is_indirect, has_indirect_count } => {
                for id in bindings.vertex_arrays.enabled_buffers() {
                    self.add(Some(id), Role::Vertices, false);
                }
                self.add(buffer(is_indexed, gl::ELEMENT_ARRAY_BUFFER), Role::Indices, false);
                self.add(buffer(is_indirect, gl::DRAW_INDIRECT_BUFFER), Role::Indirect, false);
                self.add(buffer(has_indirect_count, gl::PARAMETER_BUFFER), Role::Indirect, false);
                self.add_pipeline();
            }
            RenderOp::BeginPrimitive => self.add_pipeline(),
            RenderOp::Dispatch { is_indirect } => {
                self.add(buffer(is_indirect, gl::DISPATCH_INDIRECT_BUFFER), Role::Indirect, false);
                self.add_slots();
            }
            RenderOp::EndPrimitive => {}
        }
    }

    /// Using a buffer texture or a view uses the object whose storage that shows.
    fn add(&mut self, object: Option<ObjectId>, role: Role, writes: bool) {
        /// Views can be made of views, but a damaged trace could make a ring of them.
        const MOST_LINKS: usize = 8;
        let parent = |&id: &ObjectId| self.scene.objects.get(id)?.image()?.parent;
        let chain = std::iter::successors(object, parent).take(MOST_LINKS);
        let living = chain.filter(|&id| self.scene.objects.get(id).is_some());
        self.found.extend(living.map(|object| Use { object, role, writes }));
    }

    fn add_subject(&mut self, writes: bool) {
        self.add(self.scene.subject().ok(), Role::Direct, writes);
    }

    /// The attachments of a framebuffer, or else of the one that is bound for reading or for drawing.
    fn add_attachments(&mut self, name: Option<u32>, writes: bool, has_colour: bool) {
        let framebuffers = &self.scene.context.bindings.framebuffers;
        let name = name.unwrap_or(if writes { framebuffers.draw } else { framebuffers.read });
        let Some(attachments) = framebuffers.attachments.get(&name) else { return };
        let colours = attachments.keys().filter(|&&point| point < gl::DEPTH_ATTACHMENT).count();
        for (&point, &id) in attachments {
            let is_colour = point < gl::DEPTH_ATTACHMENT;
            // A read takes one colour attachment, and `glReadBuffer`, which picks it, is not traced.
            let role = if is_colour && !writes && colours > 1 {
                Role::OnlyBound(gl::READ_FRAMEBUFFER, point - gl::COLOR_ATTACHMENT0.min(point))
            } else {
                Role::Attachment
            };
            if has_colour || !is_colour {
                self.add(Some(id), role, writes);
            }
        }
    }

    /// What any draw uses, wherever its vertices come from.
    fn add_pipeline(&mut self) {
        let bindings = &self.scene.context.bindings;
        for (&(feedback, _), &id) in &bindings.feedback_buffers {
            if bindings.feedback_state == Feedback::Active && feedback == bindings.feedback {
                self.add(Some(id), Role::Feedback, true);
            }
        }
        self.add_attachments(None, true, true);
        self.add_slots();
    }

    fn add_slots(&mut self) {
        let used = self
            .scene
            .call
            .details()
            .facts
            .get(facts::PROGRAM_BINDINGS)
            .map_or(&[][..], |pairs| pairs.numbers());
        for (&(target, index), &id) in &self.scene.context.bindings.slots {
            let is_used = used.chunks(2).any(|pair| pair == [u64::from(target), u64::from(index)]);
            let role = if is_used { Role::Program(target, index) } else { Role::OnlyBound(target, index) };
            let writes =
                matches!(target, gl::SHADER_STORAGE_BUFFER | gl::ATOMIC_COUNTER_BUFFER | facts::IMAGE_UNIT);
            self.add(Some(id), role, writes);
        }
    }
}
