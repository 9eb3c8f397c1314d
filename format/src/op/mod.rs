//! What a call means: its [`Effect`], and its arguments decoded into an [`Op`].
//!
//! Aliases, versions and variants of a function decode to one operation, so nothing outside this
//! crate reads a parameter by its name. `declarations.rs` declares each effect once, with its
//! properties and its operation. What operations of several kinds have in common, such as
//! [`Call::subject`] and [`Call::stream`], is in the other modules.

mod arguments;
mod copy;
mod cuda;
mod declarations;
mod gl;
mod handles;

pub use copy::{Access, Mode, StridedCopy, StridedSide, Transfer};
pub use cuda::{AllocationSize, Code, ResourceHandles, Sampling, StreamHandle, ViewedMemory};
pub use declarations::*;
pub use gl::{
    ArrayLayout, Attachment, AttributeKind, BindingPoints, BufferRange, BufferSource, FramebufferRef,
    ImageRegion, ImageUnit, ObjectKind, ObjectNames, ObjectRef, Ordering, PixelFormat, PixelPointer,
    TexelSource, TextureBinding, TexturePart, VertexInput,
};
pub use handles::{HandleUse, Role};

use crate::Call;

/// What a call does, with its arguments.
#[derive(Clone, Copy, Debug)]
pub enum Op<'a> {
    /// An EGL or GLX call.
    Window(WindowOp),
    /// A GL call.
    Gl(GlOp<'a>),
    /// A CUDA call.
    Cuda(CudaOp<'a>),
    /// A call of a function that this version does not have.
    Unknown,
}

/// What a GL call does.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each holds a type that has its own")]
pub enum GlOp<'a> {
    Object(ObjectOp<'a>),
    Binding(BindingOp<'a>),
    Buffer(BufferOp),
    Image(ImageOp),
    Framebuffer(FramebufferOp),
    VertexArray(VertexArrayOp<'a>),
    Render(RenderOp),
    Control(ControlOp),
}

/// What a CUDA call does.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "each holds a type that has its own")]
pub enum CudaOp<'a> {
    Context(ContextOp),
    Register(RegisterOp),
    Resource(ResourceOp),
    Stream(StreamOp),
    Memory(MemoryOp),
    Work(WorkOp<'a>),
    Unmodelled(UnmodelledOp),
}

impl<'a> From<GlOp<'a>> for Op<'a> {
    fn from(op: GlOp<'a>) -> Self {
        Self::Gl(op)
    }
}

impl<'a> From<CudaOp<'a>> for Op<'a> {
    fn from(op: CudaOp<'a>) -> Self {
        Self::Cuda(op)
    }
}

/// Something that is true of every function with some [`Effect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    /// A name or handle that it gives is a new one, even if the driver has used that value before.
    MakesHandle,
    /// It may end a context, and with that objects that it does not name.
    EndsContext,
    /// It ends a name, handle or allocation, which the driver may then give out again.
    EndsHandle,
    /// It only sets state of the calling thread's own GL context.
    SetsState,
    /// It gives a GL object new storage.
    GivesStorage,
    /// It may give the GPU something to do with a GL object's contents.
    QueuesGlWork,
    /// It handles a graphics resource, or asks which device could.
    Interop,
    /// It shares by means whose ordering is not modelled.
    External,
    /// It runs the current GL program, or the fixed-function pipeline.
    RunsProgram,
    /// It may take a range of the process's addresses.
    TakesAddressSpace,
    /// It may end a CUDA context.
    EndsCudaContext,
    /// Its site is always recorded, since a later finding may point back to it.
    SiteAlways,
    /// Its site is recorded from the first registration on. That is the default for CUDA; for GL, it is
    /// while CUDA has something mapped.
    SiteOnceShared,
    /// Its site is recorded only if it fails. So is that of a call that [sets state](Self::SetsState).
    SiteOnFailure,
}

/// Whether a call can be made again from its trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rerun {
    /// The trace holds all that it needs.
    Exact,
    /// It needs code or drawing state, which a trace lacks. An exported program has stand-ins for them.
    StandIn,
    /// It needs something that has no stand-in.
    Never,
}

impl Effect {
    /// Whether its declaration gives it this property.
    #[inline]
    pub const fn is(self, property: Property) -> bool {
        self.properties() & 1 << property as u32 != 0
    }
}

impl Call {
    /// Whether it can be made again: as its effect can, unless it names an object that is not traced.
    pub fn rerun(&self) -> Rerun {
        if self.has_variant(crate::table::Variant::Imported) || self.function.position("xfb").is_some() {
            Rerun::Never
        } else {
            self.function.effect.rerun()
        }
    }
}

#[cfg(test)]
mod tests;
