//! What the driver will answer, and why.

use crate::ids::{CudaContextId, ObjectId, ResourceId};

/// What NVIDIA's driver does with a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prediction {
    /// It gives no error.
    Succeeds,
    /// It gives this CUDA result or GL error, or 1 for EGL's and GLX's failure.
    Fails(u32, Reason),
    /// It follows a dangling handle or a null pointer, and may crash.
    Crashes(Reason),
    /// The answer depends on something that a trace does not hold, such as shaders or timing.
    Unknown,
}

impl Prediction {
    /// The call's result, if it has one that is known.
    pub fn result(self) -> Option<u32> {
        match self {
            Self::Succeeds => Some(0),
            Self::Fails(code, _) => Some(code),
            Self::Crashes(_) | Self::Unknown => None,
        }
    }

    /// Why it will not succeed.
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Fails(_, reason) | Self::Crashes(reason) => Some(reason),
            Self::Succeeds | Self::Unknown => None,
        }
    }
}

/// Why the driver refuses a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// An argument is wrong, as this clause says.
    Invalid(&'static str),

    /// GL's own rules for buffers forbid it.
    Misused(ObjectId, Misuse),
    /// A GL call reaches past a buffer's end, up to this byte.
    PastBuffer(ObjectId, u64),
    /// A GL call reaches past a texture's edge.
    PastImage(ObjectId),
    /// GL is to map a buffer that CUDA has mapped.
    MappedByCuda(ResourceId),
    /// GL is to give a registered texture new storage.
    TextureRegistered(ResourceId),
    /// The GL context is current on this other thread.
    CurrentElsewhere(u32),

    /// The thread has no GL context.
    NoGlContext,
    /// The thread's GL context is not NVIDIA's.
    OtherGpu,
    /// `cuInit` has not succeeded.
    Uninitialized,
    /// The thread has no CUDA context.
    NoCudaContext,
    /// The thread's CUDA context, or the resource's, has been destroyed or reset.
    CudaContextDestroyed(CudaContextId),
    /// The resource belongs to another CUDA context.
    WrongCudaContext(ResourceId),
    /// A kernel has faulted in this context.
    DeviceFault(CudaContextId),

    /// The name to register is 0, or is no object of that kind.
    NoSuchObject,
    /// The object to register has no storage.
    NoStorage(ObjectId),
    /// Images of this target cannot be shared.
    UnsupportedTarget(u32),
    /// The image's format cannot be shared.
    UnsupportedFormat(ObjectId),
    /// Multisampled images cannot be shared.
    Multisampled(ObjectId),
    /// Nor can a texture that has a border.
    Bordered(ObjectId),
    /// The flags do not apply.
    InvalidFlags,
    /// The process cannot map this many more bytes.
    AddressSpace(u64),
    /// The device does not have this many bytes free.
    DeviceMemory(u64),
    /// The deprecated interface has registered the buffer already.
    AlreadyRegistered(ResourceId),

    /// No resource has this handle or, in the deprecated interface, this buffer name.
    UnknownResource(u64),
    /// The resource has been unregistered.
    Unregistered(ResourceId),
    /// An earlier attempt to unregister the resource failed, and freed part of it.
    HalfFreed(ResourceId),
    /// The resource must not be mapped, but is.
    Mapped(ResourceId),
    /// The resource is in the list twice.
    ListedTwice(ResourceId),
    /// The resource must be mapped, but is not.
    NotMapped(ResourceId),
    /// A pointer is asked of an image, or an array of a buffer.
    WrongAccessor(ResourceId),
    /// The image has no such level or layer.
    NoSuchSubresource(ResourceId),
    /// A stream is being captured into a graph.
    Capturing,
    /// An earlier failure spoiled the capture.
    CaptureInvalidated,

    /// A device pointer or array is null.
    NullMemory,
    /// A copy or fill reaches past the end of its memory, which may be a resource's.
    PastTheEnd(Option<ResourceId>),
    /// The memory to free is a resource's.
    NotAllocated(ResourceId),
}

impl Reason {
    /// Whether a GL call is refused only because of CUDA, so that a GL without CUDA would accept it.
    pub fn is_due_to_cuda(self) -> bool {
        matches!(self, Self::MappedByCuda(_) | Self::TextureRegistered(_))
    }
}

/// A way to break GL's rules for buffers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Misuse {
    /// Mapping it while it is mapped.
    MappedTwice,
    /// Unmapping or flushing it while it is not mapped.
    NotMapped,
    /// Using it while it is mapped, and not persistently.
    UsedWhileMapped,
    /// Flushing a mapping made without `GL_MAP_FLUSH_EXPLICIT_BIT`.
    FlushNotExplicit,
    /// Access for which its storage lacks these flags.
    StorageLacks(u32),
    /// New storage after `glBufferStorage`.
    Immutable,
}

/// A step of a prediction: it gives what the next step needs, or ends with any other outcome than success.
pub(crate) type Check<T = ()> = Result<T, Prediction>;

/// The end of a check that the model cannot make.
pub(crate) const UNKNOWN: Check = Err(Prediction::Unknown);

/// Goes on if `holds`, and otherwise fails with `code`.
pub(crate) fn require(holds: bool, code: u32, reason: Reason) -> Check {
    if holds { Ok(()) } else { Err(Prediction::Fails(code, reason)) }
}

/// As [`require`], for an argument that is wrong as `clause` says.
pub(crate) fn require_valid(holds: bool, code: u32, clause: &'static str) -> Check {
    require(holds, code, Reason::Invalid(clause))
}

/// Goes on if the model knows enough to.
pub(crate) fn require_known(is_known: bool) -> Check {
    if is_known { Ok(()) } else { UNKNOWN }
}
