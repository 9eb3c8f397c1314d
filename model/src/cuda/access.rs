//! The memory that a CUDA call reads and writes, in one form for every kind of copy, fill and launch.

use cugltrace_format::names::{cuda, symbols};
use cugltrace_format::{Call, Effect, Scalar, Type, Value, facts};

use crate::arguments::Arguments;

/// Some memory, as a call names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// Host memory.
    Host,
    /// A device address.
    Device(u64),
    /// An address on the device or the host.
    Any(u64),
    /// An array.
    Array(u64),
    /// A mipmapped array.
    Levels(u64),
    /// A kernel's parameter, which could be an address, a surface or texture object, or a plain number.
    Word(u64),
}

/// A box of bytes within a [`Place`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    /// The memory.
    pub place: Place,
    /// The byte, row and slice at which the box starts.
    pub origin: [u64; 3],
    /// Its bytes a row, rows and slices. All 0 where they are not known, as for a kernel.
    pub extent: [u64; 3],
    /// Bytes from row to row, in memory that is not an array.
    pub pitch: u64,
    /// Rows from slice to slice, in memory that is not an array.
    pub rows: u64,
}

impl Window {
    fn line(place: Place, offset: u64, size: u64) -> Self {
        Self { place, origin: [offset, 0, 0], extent: [size, 1, 1], pitch: size, rows: 1 }
    }

    fn somewhere_in(place: Place) -> Self {
        Self { extent: [0; 3], ..Self::line(place, 0, 0) }
    }

    /// Whether it covers no bytes, or none that are known.
    pub fn is_empty(&self) -> bool {
        self.extent.contains(&0)
    }

    /// The distance from the place's address to the start of one of the box's rows.
    pub fn row_offset(&self, row: u64, slice: u64) -> u64 {
        let [byte, first_row, first_slice] = self.origin;
        let rows_before =
            first_slice.saturating_add(slice).saturating_mul(self.rows).saturating_add(first_row);
        rows_before.saturating_add(row).saturating_mul(self.pitch).saturating_add(byte)
    }

    /// The distance from the place's address to the end of the box.
    pub fn span(&self) -> u64 {
        let [bytes, rows, slices] = self.extent;
        if self.is_empty() { 0 } else { self.row_offset(rows - 1, slices - 1).saturating_add(bytes) }
    }
}

/// What a call does with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// It copies from it.
    Read,
    /// It copies to it or fills it.
    Write,
    /// It hands it to a kernel.
    Kernel,
    /// It makes a surface or texture object of it.
    View,
}

/// One use of some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The memory.
    pub window: Window,
    /// What is done with it.
    pub mode: Mode,
}

impl Access {
    /// The words among a launch's parameters that may be addresses, or surface or texture objects.
    pub fn kernel_words(call: &Call) -> impl Iterator<Item = u64> {
        let facts = &call.details().facts;
        // A small number is a size, not the object that it equals, unless the kernel could take one.
        let takes_views = || facts.text(facts::KERNEL_NAME).is_none_or(symbols::may_take_view);
        let words = facts.get(facts::KERNEL_WORDS).map_or(&[][..], Value::numbers).iter().copied();
        words.filter(move |&word| word > u8::MAX.into() || takes_views())
    }

    /// What a call's own arguments say that it uses. A copy gives its source, then its destination.
    pub fn of(call: &Call) -> Vec<Self> {
        let copy =
            |from, to| [Self { window: from, mode: Mode::Read }, Self { window: to, mode: Mode::Write }];
        let list = |name| call.arg(name).map_or(&[][..], Value::numbers).iter().copied();
        match call.function.effect {
            Effect::Copy if call.arg("copy").is_some() => box_side(call, SOURCE)
                .zip(box_side(call, DESTINATION))
                .into_iter()
                .flat_map(|(from, to)| copy(from, to))
                .collect(),
            Effect::Copy => {
                copy(line_side(call, "src", "srcOffset"), line_side(call, "dst", "dstOffset")).into()
            }
            Effect::CopyBatch => {
                let line = |address, size| Window::line(Place::Any(address), 0, size);
                let copies = list("srcs").zip(list("dsts")).zip(list("sizes"));
                copies.flat_map(|((from, to), size)| copy(line(from, size), line(to, size))).collect()
            }
            Effect::Fill => vec![Self { window: filled(call), mode: Mode::Write }],
            Effect::Launch => Self::kernel_words(call)
                .map(|word| Self { window: Window::somewhere_in(Place::Word(word)), mode: Mode::Kernel })
                .collect(),
            Effect::CreateView => {
                viewed(call).map(|window| Self { window, mode: Mode::View }).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The fields of one side of a 2D or 3D copy.
type SideFields = [&'static str; 8];
const SOURCE: SideFields =
    ["srcMemoryType", "srcDevice", "srcArray", "srcXInBytes", "srcY", "srcZ", "srcPitch", "srcHeight"];
const DESTINATION: SideFields =
    ["dstMemoryType", "dstDevice", "dstArray", "dstXInBytes", "dstY", "dstZ", "dstPitch", "dstHeight"];

fn box_side(call: &Call, fields: SideFields) -> Option<Window> {
    let [kind, address, array, x, y, z, pitch, rows] = fields.map(|name| call.field(name).unwrap_or(0));
    let extent = [call.field("WidthInBytes")?, call.field("Height")?, call.field("Depth").unwrap_or(1)];
    let place = match kind as u32 {
        cuda::MEMORYTYPE_HOST => Place::Host,
        cuda::MEMORYTYPE_DEVICE => Place::Device(address),
        cuda::MEMORYTYPE_ARRAY => Place::Array(array),
        cuda::MEMORYTYPE_UNIFIED => Place::Any(address),
        _ => return None,
    };
    // The driver takes 0 for rows and slices that are packed.
    let or = |given, packed| if given == 0 { packed } else { given };
    Some(Window { place, origin: [x, y, z], extent, pitch: or(pitch, extent[0]), rows: or(rows, extent[1]) })
}

fn line_side(call: &Call, name: &str, offset: &str) -> Window {
    let ty = call.function.position(name).map(|position| call.function.parameters[position].ty);
    let place = match ty {
        Some(Type::Scalar(Scalar::DevicePointer)) => Place::Device(call.word(name)),
        Some(Type::Scalar(Scalar::AnyPointer)) => Place::Any(call.word(name)),
        Some(Type::Scalar(Scalar::Array)) => Place::Array(call.word(name)),
        _ => Place::Host,
    };
    Window::line(place, call.word(offset), call.word("size"))
}

fn filled(call: &Call) -> Window {
    let value =
        call.function.position("value").and_then(|position| call.function.parameters[position].ty.scalar());
    let bytes = call.word("width").saturating_mul(value.map_or(1, Scalar::size) as u64);
    let rows = call.number("height").unwrap_or(1);
    let pitch = call.number("pitch").unwrap_or(bytes);
    Window { place: Place::Device(call.word("dst")), origin: [0; 3], extent: [bytes, rows, 1], pitch, rows }
}

fn viewed(call: &Call) -> Option<Window> {
    let handle = call.field("handle")?;
    Some(match call.field("resType")? as u32 {
        cuda::RESOURCE_TYPE_ARRAY => Window::somewhere_in(Place::Array(handle)),
        cuda::RESOURCE_TYPE_MIPMAPPED_ARRAY => Window::somewhere_in(Place::Levels(handle)),
        _ => Window::somewhere_in(Place::Device(handle)),
    })
}
