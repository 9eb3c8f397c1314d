//! The parts that CUDA's operations are made of.

use crate::geometry::{ArrayShape, Place};
use crate::names::cuda;
use crate::table::Variant;
use crate::table::layouts::{Layout, SAMPLING};
use crate::{Call, Scalar};

/// The stream that a call's work goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamHandle {
    /// The context's legacy default stream.
    Legacy,
    /// The calling thread's own default stream.
    PerThread,
    /// A stream that the program made.
    Created(u64),
}

impl StreamHandle {
    /// `CU_STREAM_LEGACY`
    pub const LEGACY: u64 = 1;
    /// `CU_STREAM_PER_THREAD`
    pub const PER_THREAD: u64 = 2;

    /// The stream that `handle` stands for, in a function that has per-thread default streams or not.
    #[inline]
    pub fn new(handle: u64, has_per_thread_default: bool) -> Self {
        match handle {
            0 if has_per_thread_default => Self::PerThread,
            0 | Self::LEGACY => Self::Legacy,
            Self::PER_THREAD => Self::PerThread,
            _ => Self::Created(handle),
        }
    }

    /// The handle that means this stream to every function.
    pub fn handle(self) -> u64 {
        match self {
            Self::Legacy => Self::LEGACY,
            Self::PerThread => Self::PER_THREAD,
            Self::Created(handle) => handle,
        }
    }
}

/// The graphics resources that a call names or registers.
#[derive(Clone, Copy, Debug)]
pub struct ResourceHandles<'a> {
    /// Their handles or, if `is_legacy`, the names of their GL buffers.
    pub handles: &'a [u64],
    /// The call is of the deprecated `cuGL*` interface.
    pub is_legacy: bool,
}

/// How much memory an allocation asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AllocationSize {
    /// This many bytes.
    Bytes(u64),
    /// Rows that the driver pads.
    Pitched {
        /// Bytes in a row.
        width: u64,
        /// Rows.
        height: u64,
        /// Bytes from row to row, once the driver has chosen.
        pitch: Option<u64>,
    },
}

impl AllocationSize {
    pub(super) fn of(call: &Call) -> Self {
        match call.number("size") {
            Some(size) => Self::Bytes(size),
            None => Self::Pitched {
                width: call.word("width"),
                height: call.word("height"),
                pitch: call.output("pitch"),
            },
        }
    }

    /// Its bytes, with the rows' padding if that is known.
    pub fn bytes(self) -> u64 {
        match self {
            Self::Bytes(size) => size,
            Self::Pitched { width, height, pitch } => pitch.unwrap_or(width).saturating_mul(height),
        }
    }
}

/// The memory that a surface or texture object shows: a `CUDA_RESOURCE_DESC`. The fields after
/// `handle` mean something only for memory that is not an array.
#[derive(Clone, Copy, Debug)]
pub struct ViewedMemory {
    /// Its `CUresourcetype`.
    pub kind: u32,
    /// The array, mipmapped array or address.
    pub handle: u64,
    /// The `CUarray_format` of each channel.
    pub format: u32,
    /// Channels in a texel.
    pub channels: u32,
    /// The bytes of linear memory, or the texels in a row of pitched memory.
    pub width: u64,
    /// Rows.
    pub height: u64,
    /// Bytes from row to row.
    pub pitch: u64,
}

impl ViewedMemory {
    pub(super) fn of(call: &Call) -> Option<Self> {
        Some(Self {
            kind: call.field("resType")? as u32,
            handle: call.field("handle")?,
            format: call.field("format")? as u32,
            channels: call.field("numChannels")? as u32,
            width: call.field("width")?,
            height: call.field("height")?,
            pitch: call.field("pitchInBytes")?,
        })
    }

    /// The type of its handle.
    pub fn scalar(&self) -> Scalar {
        Self::scalar_of(self.kind)
    }

    pub(super) fn scalar_of(kind: u32) -> Scalar {
        match kind {
            cuda::RESOURCE_TYPE_ARRAY => Scalar::Array,
            cuda::RESOURCE_TYPE_MIPMAPPED_ARRAY => Scalar::MipmappedArray,
            _ => Scalar::DevicePointer,
        }
    }

    /// Its handle, as memory.
    pub fn place(&self) -> Place {
        match self.scalar() {
            Scalar::Array => Place::Array(self.handle),
            Scalar::MipmappedArray => Place::Levels(self.handle),
            _ => Place::Device(self.handle),
        }
    }
}

/// How a texture object is sampled.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// Its `CUfilter_mode`.
    pub filter: u64,
    /// Its `CU_TRSF_*` flags.
    pub flags: u64,
}

impl Sampling {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let field = |name| call.arg("sampling")?.numbers().get(SAMPLING.position(name)?).copied();
        Some(Self { filter: field("filterMode")?, flags: field("flags")? })
    }
}

/// What a call does with modules.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are the calls' own parameters")]
pub enum Code<'a> {
    /// Loads the module at a host address.
    LoadImage { module: Option<u64>, image: u64 },
    /// Loads a module from a file.
    LoadFile { module: Option<u64>, path: Option<&'a str> },
    /// Looks a kernel up.
    GetFunction { kernel: Option<u64>, module: u64, name: Option<&'a str> },
    /// Unloads a module.
    Unload { module: u64 },
}

impl<'a> Code<'a> {
    pub(super) fn of(call: &'a Call) -> Self {
        match call.function.variant {
            Some(Variant::FromFile) => {
                Self::LoadFile { module: call.output("module"), path: call.text("path") }
            }
            Some(Variant::GetFunction) => Self::GetFunction {
                kernel: call.output("kernel"),
                module: call.word("module"),
                name: call.text("name"),
            },
            Some(Variant::Unload) => Self::Unload { module: call.word("module") },
            _ => Self::LoadImage { module: call.output("module"), image: call.word("image") },
        }
    }
}

impl ArrayShape {
    /// The shape in the fields of a `CUDA_ARRAY_DESCRIPTOR` or `CUDA_ARRAY3D_DESCRIPTOR`.
    pub fn from_fields(layout: &Layout, fields: &[u64]) -> Option<Self> {
        let field = |name| fields.get(layout.position(name)?).copied();
        Some(Self {
            extent: [field("Width")?, field("Height")?, field("Depth").unwrap_or(0)],
            format: field("Format")? as u32,
            channels: field("NumChannels")? as u32,
            flags: field("Flags").unwrap_or(0) as u32,
        })
    }

    /// Undoes [`ArrayShape::from_fields`].
    pub fn to_fields(&self, layout: &Layout) -> Vec<u64> {
        let [width, height, depth] = self.extent;
        layout.fields_from(&[
            ("Width", width),
            ("Height", height),
            ("Depth", depth),
            ("Format", self.format.into()),
            ("NumChannels", self.channels.into()),
            ("Flags", self.flags.into()),
        ])
    }
}

impl Call {
    /// The stream handle that a CUDA call was given, or that it made. Without one, a copy or free is synchronous.
    #[inline]
    pub fn stream_argument(&self) -> Option<u64> {
        self.number("stream").or_else(|| self.field("hStream"))
    }

    /// The stream that a CUDA call's work goes to. Without a stream argument, that is the default one.
    #[inline]
    pub fn stream(&self) -> StreamHandle {
        let handle = self.stream_argument().unwrap_or(0);
        StreamHandle::new(handle, handle == 0 && self.function.has_per_thread_stream())
    }

    /// The graphics resources that a CUDA call names, or the one that it has registered.
    #[inline]
    pub fn resources(&self) -> ResourceHandles<'_> {
        let is_legacy = self.has_variant(Variant::BufferObject);
        let scalar = if is_legacy { Scalar::Buffer } else { Scalar::Resource };
        ResourceHandles { handles: self.numbers_of(scalar).unwrap_or_default(), is_legacy }
    }

    /// Makes a map or unmap of a list name these resources instead.
    pub fn set_resources(&mut self, handles: Vec<u64>) {
        if let Some((count, list)) = self.function.position("count").zip(self.function.position("resources"))
        {
            self.args[count] = (handles.len() as u64).into();
            self.args[list] = handles.into();
        }
    }

    /// A launch's blocks in the grid, and its threads in a block.
    pub fn launch_shape(&self) -> [[u64; 3]; 2] {
        // The deprecated launches give only part of their shape.
        let absent = u64::from(!self.has("parameters"));
        let side =
            |(parameter, field)| self.number(parameter).or_else(|| self.field(field)).unwrap_or(absent);
        [
            [("gridX", "gridDimX"), ("gridY", "gridDimY"), ("gridZ", "gridDimZ")].map(side),
            [("blockX", "blockDimX"), ("blockY", "blockDimY"), ("blockZ", "blockDimZ")].map(side),
        ]
    }

    pub(super) fn array_handle(&self) -> Option<u64> {
        self.number("array").or_else(|| self.number("levels"))
    }

    pub(super) fn array_shape(&self) -> Option<ArrayShape> {
        ArrayShape::from_fields(self.type_of("description")?.layout()?, self.arg("description")?.numbers())
    }

    pub(super) fn view_kind(&self) -> Scalar {
        self.type_of("object").and_then(|ty| ty.scalar()).unwrap_or(Scalar::SurfaceObject)
    }
}
