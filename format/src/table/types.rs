//! The types of parameters: what they are in C, and what they mean.

use std::fmt;

use super::layouts::Layout;
use crate::Value;
use crate::names::{Group, cuda, egl, gl};

/// A C value that fits in a register, as the 64 bits that a trace stores.
pub trait Word: Copy {
    /// What a function that is called from C must take it as. The compiler trusts the unused bits of a
    /// narrow argument to be clear, and not every caller clears them.
    type Register: Word;
    /// The bit that [`Word::to_word`] repeats above the value, or 0 if it puts zeros there.
    const SIGN: u64 = 0;

    /// The word for what a caller left in a register.
    #[inline(always)]
    fn word_in(register: Self::Register) -> u64 {
        Self::from_word(register.to_word()).to_word()
    }

    /// Widens it, keeping its sign; a float gives its bits.
    fn to_word(self) -> u64;
    /// Undoes [`Word::to_word`].
    fn from_word(word: u64) -> Self;
}

macro_rules! integer_words {
    ($($integer:ty: $register:ty),*) => {$(
        impl Word for $integer {
            type Register = $register;
            const SIGN: u64 = (Self::MIN as i64).unsigned_abs();

            fn to_word(self) -> u64 {
                self as u64
            }

            fn from_word(word: u64) -> Self {
                word as Self
            }
        }
    )*};
}

integer_words!(u8: u32, u16: u32, u32: u32, u64: u64, usize: usize, i16: i32, i32: i32, i64: i64, isize: isize);

impl Word for f32 {
    type Register = Self;

    fn to_word(self) -> u64 {
        self.to_bits().into()
    }

    fn from_word(word: u64) -> Self {
        Self::from_bits(word as u32)
    }
}

impl Word for f64 {
    type Register = Self;

    fn to_word(self) -> u64 {
        self.to_bits()
    }

    fn from_word(word: u64) -> Self {
        Self::from_bits(word)
    }
}

impl Word for () {
    type Register = Self;

    fn to_word(self) -> u64 {
        0
    }

    fn from_word(_: u64) {}
}

/// What the names, handles or addresses of one [`Scalar`] have in common.
#[derive(Clone, Copy, Debug)]
pub struct HandleKind {
    /// Where one value means one thing.
    pub scope: Scope,
    /// What people call one, if its value means nothing to them. GL's names are shown as they are.
    pub noun: Option<&'static str>,
}

/// How far a name or handle holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// In one GL context.
    GlContext,
    /// In GL contexts that share objects.
    ShareGroup,
    /// In the whole process.
    Process,
}

/// A line is `Name: C type`, and for a name or handle also `=> Scope "noun"`.
macro_rules! scalars {
    (
        $($(#[$doc:meta])* $name:ident: $c:ty $(=> $scope:ident $($noun:literal)?)?,)*
        ; pointers: $($pointer:ident),*
    ) => {
        /// What one number means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Scalar {
            $($(#[$doc])* $name,)*
        }

        impl Scalar {
            /// Its name in a signature.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }

            /// The scalar with this name in a signature.
            pub fn by_name(name: &str) -> Option<Self> {
                [$(Self::$name),*].into_iter().find(|scalar| scalar.name() == name)
            }

            /// What kind of name, handle or address it is, if it is one.
            #[inline]
            pub const fn handle(self) -> Option<HandleKind> {
                match self {
                    $(Self::$name => const {
                        [$(HandleKind { scope: Scope::$scope, noun: [$($noun)?].first().copied() })?].first().copied()
                    },)*
                }
            }

            /// Its size in this machine's memory.
            #[inline]
            pub const fn size(self) -> usize {
                match self {
                    $(Self::$name => size_of::<$c>(),)*
                }
            }

            /// The word that a trace stores for a value whose low [`size`](Self::size) bytes are `raw`'s.
            #[inline]
            pub fn widen(self, raw: u64) -> u64 {
                // Each match becomes a table, which is faster than a jump to each type's own conversion.
                let sign = match self {
                    $(Self::$name => <$c>::SIGN,)*
                };
                let low = raw & (u64::MAX >> (64 - 8 * self.size()));
                (low ^ sign).wrapping_sub(sign)
            }

            /// The word for the value that `bytes` start with.
            #[inline]
            pub fn read(self, bytes: &[u8]) -> u64 {
                let last_bytes = || bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
                self.widen(bytes.first_chunk().map_or_else(last_bytes, |&word| u64::from_le_bytes(word)))
            }

            /// Whether `word` is one of its values on some machine, which need not be this one.
            #[inline(always)]
            pub fn holds(self, word: u64) -> bool {
                let largest = match self {
                    $(Self::$name => const {
                        let is_pointer_sized = matches!(stringify!($c).as_bytes(), b"usize" | b"isize");
                        if is_pointer_sized { u64::MAX } else { u64::MAX >> (64 - 8 * size_of::<$c>()) & !<$c>::SIGN }
                    },)*
                };
                word <= largest || self.widen(word) == word
            }
        }

        /// The C type of each type of the table, under the table's name for it. Pointers are
        /// addresses: every supported calling convention passes the two alike.
        pub mod abi {
            $($(#[$doc])* pub type $name = $c;)*
            $(#[doc = "An address."] pub type $pointer = usize;)*
        }
    };
}

scalars! {
    /// A boolean or byte.
    Byte: u8,
    /// A 16-bit number.
    Short: u16,
    /// A signed 16-bit number.
    Int16: i16,
    /// A signed number.
    Int: i32,
    /// An unsigned number.
    Uint: u32,
    /// A signed size or offset.
    Long: isize,
    /// An unsigned size or offset.
    Size: usize,
    /// A signed 64-bit number.
    Int64: i64,
    /// An unsigned 64-bit number.
    Uint64: u64,
    /// A float.
    Float: f32,
    /// A double.
    Double: f64,
    /// Flags or a code that have no names here.
    Bits: u32,
    /// A pointer or handle that is recorded but never followed or replayed.
    Opaque: usize,
    /// An offset into a bound GL buffer, or else a host address. It is never followed.
    Pointer: usize,
    /// A window system's boolean result.
    Success: u32,
    /// An EGL, GLX or WGL context.
    GlContext: usize => Process "glContext",
    /// A `GLenum`.
    Enum: u32,
    /// A draw's mode.
    Primitive: u32,
    /// Flags of a buffer's storage or mapping.
    BufferBits: u32,
    /// The mask of a clear or blit.
    ClearBits: u32,
    /// A buffer's name.
    Buffer: u32 => ShareGroup,
    /// A texture's name.
    Texture: u32 => ShareGroup,
    /// A renderbuffer's name.
    Renderbuffer: u32 => ShareGroup,
    /// A texture's or renderbuffer's name, as the next parameter says.
    Image: u32,
    /// The name of an object of the kind that the previous parameter gives.
    Labelled: u32,
    /// A framebuffer's name.
    Framebuffer: u32 => GlContext,
    /// A vertex array's name.
    VertexArray: u32 => GlContext,
    /// A GL fence.
    Sync: usize => ShareGroup "fence",
    /// A `CUresult` or a `VkResult`.
    Status: u32,
    /// A CUDA device's ordinal.
    Device: i32,
    /// A CUDA context.
    Context: usize => Process "context",
    /// A stream.
    Stream: usize => Process "stream",
    /// An event.
    Event: usize => Process "event",
    /// A graph.
    Graph: usize => Process "graph",
    /// An instantiated graph.
    GraphExecutable: usize => Process "executable",
    /// A module.
    Module: usize => Process "module",
    /// A `CUfunction` or `CUkernel`.
    Kernel: usize => Process "kernel",
    /// A registered graphics resource.
    Resource: usize => Process "resource",
    /// An address on the device.
    DevicePointer: usize => Process "memory",
    /// An address on the device or the host.
    AnyPointer: usize => Process "memory",
    /// An array.
    Array: usize => Process "array",
    /// A mipmapped array.
    MipmappedArray: usize => Process "levels",
    /// A surface object.
    SurfaceObject: u64 => Process "surface",
    /// A texture object.
    TextureObject: u64 => Process "textureObject",
    /// `CUgraphicsRegisterFlags`.
    RegisterFlags: u32,
    /// `CUgraphicsMapResourceFlags`.
    MapFlags: u32,
    /// `CUstream_flags`.
    StreamFlags: u32,
    /// `CUmemorytype`.
    MemoryType: u32,
    /// `CUresourcetype`.
    ResourceType: u32,
    /// An array, mipmapped array or device pointer, as the previous field says.
    Viewed: usize,
    /// `CUarray_format`.
    ArrayFormat: u32,
    /// Flags of an array.
    ArrayFlags: u32,
    /// A GL memory object's name.
    MemoryObject: u32 => ShareGroup,
    /// A GL semaphore's name.
    GlSemaphore: u32 => ShareGroup,
    /// An `EGLenum`.
    EglEnum: u32,
    /// An EGL image.
    EglImage: usize => Process "eglImage",
    /// An EGL sync.
    EglSync: usize => Process "eglSync",
    /// Memory that CUDA has imported.
    ExternalMemory: usize => Process "externalMemory",
    /// A semaphore that CUDA has imported.
    ExternalSemaphore: usize => Process "semaphore",
    /// An allocation of `cuMemCreate`.
    Allocation: u64 => Process "allocation",
    /// `CUexternalMemoryHandleType`.
    ExternalMemoryType: u32,
    /// `CUexternalSemaphoreHandleType`.
    ExternalSemaphoreType: u32,
    /// `CUmemAllocationHandleType`.
    ShareableType: u32,
    /// A `VkDeviceMemory`.
    VulkanMemory: u64 => Process "vkMemory",
    /// A `VkSemaphore`.
    VulkanSemaphore: u64 => Process "vkSemaphore",
    ; pointers: Out, List, OutList, Parameters, EglAttributes, WideEglAttributes, GlxAttributes, Struct, OutStruct, Text, Bytes,
        OutBytes, Texel, Pixels, OutPixels, DisplayLists
}

impl Scalar {
    /// Whether the word is a two's-complement number.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int16 | Self::Int | Self::Long | Self::Int64 | Self::Device)
    }

    /// The names of its values.
    pub fn group(self) -> Option<&'static Group> {
        Some(match self {
            Self::Enum => &gl::ENUMS,
            Self::Primitive => &gl::PRIMITIVES,
            Self::BufferBits => &gl::BUFFER_BITS,
            Self::ClearBits => &gl::CLEAR_BITS,
            Self::Status => &cuda::RESULTS,
            Self::RegisterFlags => &cuda::REGISTER_FLAGS,
            Self::MapFlags => &cuda::MAP_FLAGS,
            Self::StreamFlags => &cuda::STREAM_FLAGS,
            Self::MemoryType => &cuda::MEMORY_TYPES,
            Self::ResourceType => &cuda::RESOURCE_TYPES,
            Self::ArrayFormat => &cuda::ARRAY_FORMATS,
            Self::ArrayFlags => &cuda::ARRAY_FLAGS,
            Self::EglEnum => &egl::ENUMS,
            Self::ExternalMemoryType => &cuda::EXTERNAL_MEMORY_TYPES,
            Self::ExternalSemaphoreType => &cuda::EXTERNAL_SEMAPHORE_TYPES,
            Self::ShareableType => &cuda::SHAREABLE_TYPES,
            _ => return None,
        })
    }
}

/// How many elements a list has.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    /// The value of this parameter; if that is an output, after the call.
    Parameter(&'static str),
    /// Four for a `pname` that takes a colour, a swizzle or a rectangle, and otherwise one.
    OfTextureParameter,
    /// The bytes of `n` names of display lists, each of the call's `type`.
    OfDisplayLists,
    /// Pairs of a key and a value, up to this key, which is not stored.
    PairsUntil(u32),
}

/// The type of a parameter. Any that is a pointer holds [`Null`](crate::Value::Null) when it was null.
#[derive(Clone, Copy, Debug)]
pub enum Type {
    /// A number.
    Scalar(Scalar),
    /// Points to a number that the call writes.
    Out(Scalar),
    /// Points to numbers.
    List(Scalar, Length),
    /// Points to numbers that the call writes.
    OutList(Scalar, Length),
    /// Points to a structure, which is stored as the list of its fields.
    Struct(&'static Layout),
    /// Points to a structure that the call writes.
    OutStruct(&'static Layout),
    /// Points to text. It ends at a zero byte unless the named parameter gives a length.
    Text(Option<&'static str>),
    /// Points to as many bytes as the named parameter says. Stored as [`Absent`](crate::Value::Absent).
    Bytes(&'static str),
    /// As [`Type::Bytes`], but the call writes them.
    OutBytes(&'static str),
    /// Points to one texel of the call's `format` and `type`. Stored as [`Type::Bytes`] is.
    Texel,
    /// An offset into the bound unpack buffer, or else the address of pixels. Stored as that number, even if 0.
    Pixels,
    /// As [`Type::Pixels`], for the pack buffer or pixels that the call writes.
    OutPixels,
    /// The type of a parameter of a function that this version does not know, as the trace spells it.
    Unknown(&'static str),
}

impl Type {
    /// The meaning of its numbers, if they all have one.
    pub const fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Scalar(scalar) | Self::Out(scalar) | Self::List(scalar, _) | Self::OutList(scalar, _) => {
                Some(scalar)
            }
            Self::Pixels | Self::OutPixels => Some(Scalar::Pointer),
            _ => None,
        }
    }

    /// Its fields, if it points to a structure.
    pub const fn layout(self) -> Option<&'static Layout> {
        match self {
            Self::Struct(layout) | Self::OutStruct(layout) => Some(layout),
            _ => None,
        }
    }

    /// Whether a parameter of this type can have this value. In a trace that opens, each does.
    #[inline]
    pub fn admits(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Scalar(scalar) | Self::Out(scalar), Value::Number(word)) => scalar.holds(*word),
            (Self::Pixels | Self::OutPixels, Value::Number(_)) => true,
            (Self::Scalar(_) | Self::Pixels | Self::OutPixels, _) => false,
            (Self::Unknown(_), _) | (_, Value::Absent | Value::Null) | (Self::Text(_), Value::Text(_)) => {
                true
            }
            (Self::List(scalar, _) | Self::OutList(scalar, _), Value::List(words)) => {
                words.iter().all(|word| scalar.holds(*word))
            }
            (Self::Struct(layout) | Self::OutStruct(layout), Value::List(words)) => layout.holds(words),
            _ => false,
        }
    }

    /// Whether its value is recorded on return rather than on entry.
    #[inline]
    pub fn is_output(self) -> bool {
        match self {
            Self::Out(_) | Self::OutList(..) | Self::OutStruct(_) => true,
            Self::Unknown(spelling) => spelling.starts_with("out "),
            _ => false,
        }
    }
}

impl fmt::Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Parameter(name) => f.write_str(name),
            Self::OfTextureParameter => f.write_str("by pname"),
            Self::OfDisplayLists => f.write_str("n by type"),
            Self::PairsUntil(key) => write!(f, "pairs until {key}"),
        }
    }
}

/// The spelling in a signature, which is part of the file format.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unknown(spelling) => return f.write_str(spelling),
            _ if self.is_output() => f.write_str("out ")?,
            _ => {}
        }
        match self {
            Self::Scalar(scalar) | Self::Out(scalar) => f.write_str(scalar.name()),
            Self::List(scalar, length) | Self::OutList(scalar, length) => {
                write!(f, "[{}; {length}]", scalar.name())
            }
            Self::Struct(layout) | Self::OutStruct(layout) => {
                let fields: Vec<_> =
                    layout.fields.iter().map(|f| format!("{}: {}", f.name, f.scalar.name())).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
            Self::Text(_) => f.write_str("Text"),
            Self::Bytes(size) => write!(f, "Bytes({size})"),
            Self::OutBytes(size) => write!(f, "WrittenBytes({size})"),
            Self::Texel => f.write_str("Texel"),
            Self::Pixels => f.write_str("Pixels"),
            Self::OutPixels => f.write_str("WrittenPixels"),
            Self::Unknown(_) => Ok(()),
        }
    }
}
