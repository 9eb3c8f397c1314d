//! The parts that operations on external memory, semaphores and EGL images are made of.
//!
//! Functions of format 1.0 take their structures as opaque pointers. Since 1.2 each field is a fact of the call,
//! under the field's name, so what is decoded from them is `None` in an older trace.

use super::{Effect, ObjectKind};
use crate::geometry::ArrayShape;
use crate::names::{cuda, egl, gl};
use crate::table::Variant;
use crate::table::layouts::{self, Layout};
use crate::{Call, Function, Value, facts};

/// A file descriptor, or a handle of Windows, by which one API gives another its memory or semaphore.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descriptor {
    /// Its number. That is 0 where the object goes by a name, of which [`Descriptor::identity`] is then made.
    pub number: u64,
    /// It is a file descriptor. The imports of GL and of CUDA's external objects take such a one, and close it.
    pub is_fd: bool,
    /// Two descriptors with one identity stand for one object, whatever their numbers and processes. A duplicate
    /// keeps it, while two exports of one object may differ in it. `None` where the system cannot say.
    pub identity: Option<u64>,
    /// No such file was open when the call began.
    pub was_closed: bool,
}

impl Descriptor {
    /// The one that a call takes, or has given.
    pub fn of(call: &Call) -> Option<Self> {
        let either = |name| call.number(name).or_else(|| call.fact(name));
        let fd = either(facts::FD).or_else(|| call.attribute(egl::DMA_BUF_PLANE0_FD_EXT));
        Some(Self {
            number: fd.or_else(|| either(facts::HANDLE)).or(call.has("name").then_some(0))?,
            is_fd: fd.is_some(),
            identity: call.fact(facts::DESCRIPTOR_IDENTITY),
            was_closed: call.fact(facts::DESCRIPTOR_CLOSED).is_some(),
        })
    }
}

/// Semaphores, and the values that a call signals or waits for.
#[derive(Clone, Copy, Debug)]
pub struct SemaphoreValues<'a> {
    /// Their handles.
    pub semaphores: &'a [u64],
    /// One for each, or none in an older trace. A binary semaphore's means nothing.
    pub values: &'a [u64],
    /// They are waited for, and not signalled.
    pub waits: bool,
}

impl<'a> SemaphoreValues<'a> {
    pub(super) fn of_cuda(call: &'a Call) -> Self {
        Self {
            semaphores: call.any_list(&["semaphores"]),
            values: call.listed_fact(facts::VALUE),
            waits: call.function.effect == Effect::WaitSemaphores,
        }
    }

    pub(super) fn vulkan_waits(call: &'a Call) -> Self {
        Self {
            semaphores: call.listed_fact(facts::WAITS),
            values: call.listed_fact(facts::WAIT_VALUES),
            waits: true,
        }
    }

    pub(super) fn vulkan_signals(call: &'a Call) -> Self {
        Self {
            semaphores: call.listed_fact(facts::SIGNALS),
            values: call.listed_fact(facts::SIGNAL_VALUES),
            waits: false,
        }
    }

    /// Each semaphore with its value.
    pub fn iter(self) -> impl Iterator<Item = (u64, Option<u64>)> + 'a {
        self.semaphores.iter().enumerate().map(|(at, &semaphore)| (semaphore, self.values.get(at).copied()))
    }
}

/// Where in a GL memory object a buffer or texture gets its storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImportedStorage {
    /// The memory object's name.
    pub memory: u32,
    /// The first byte.
    pub offset: u64,
}

/// The image of a GL object that an EGL image is made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageSource {
    /// A texture or a renderbuffer.
    pub kind: ObjectKind,
    /// Its name.
    pub name: u32,
    /// Its target in GL, or a cube's face.
    pub target: u32,
    /// The mipmap level.
    pub level: u32,
    /// The slice of a 3D texture.
    pub slice: u32,
}

impl ImageSource {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let target = match call.uint("source") {
            egl::GL_TEXTURE_2D => gl::TEXTURE_2D,
            egl::GL_TEXTURE_3D => gl::TEXTURE_3D,
            egl::GL_RENDERBUFFER => gl::RENDERBUFFER,
            face @ egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X..=egl::GL_TEXTURE_CUBE_MAP_NEGATIVE_Z => {
                gl::TEXTURE_CUBE_MAP_POSITIVE_X + (face - egl::GL_TEXTURE_CUBE_MAP_POSITIVE_X)
            }
            _ => return None,
        };
        let [level, slice] = [egl::GL_TEXTURE_LEVEL, egl::GL_TEXTURE_ZOFFSET]
            .map(|key| call.attribute(key).unwrap_or(0) as u32);
        Some(Self { kind: ObjectKind::of_image(target), name: call.uint("buffer"), target, level, slice })
    }
}

/// How CUDA sees an EGL image: a `CUeglFrame`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EglFrame {
    /// Each plane's array or, if `is_pitched`, its address. Those that it does not have are 0.
    pub planes: [u64; 3],
    /// The planes are linear memory.
    pub is_pitched: bool,
    /// That of the first plane. The others of a YUV image may be smaller.
    pub shape: ArrayShape,
    /// Bytes from row to row of the first plane, if that is linear.
    pub pitch: u64,
}

impl EglFrame {
    pub(super) fn of(call: &Call) -> Option<Self> {
        let mut planes = [call.fact("plane_0")?, call.fact("plane_1")?, call.fact("plane_2")?];
        planes[call.fact("planes")?.min(3) as usize..].fill(0);
        let is_pitched = call.fact("frame_type")? == u64::from(cuda::EGL_FRAME_TYPE_PITCH);
        Some(Self { planes, is_pitched, shape: call.described_shape()?, pitch: call.fact("pitch")? })
    }
}

/// The structure of which a Vulkan queue is given a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// `VkSubmitInfo`
    Submit,
    /// `VkSubmitInfo2`
    SecondSubmit,
    /// `VkBindSparseInfo`
    BindSparse,
    /// `VkPresentInfoKHR`
    Present,
}

impl Batch {
    pub(super) fn of(call: &Call) -> Self {
        match call.function.variant {
            Some(Variant::SecondSubmit) => Self::SecondSubmit,
            Some(Variant::BindSparse) => Self::BindSparse,
            Some(Variant::Present) => Self::Present,
            _ => Self::Submit,
        }
    }
}

/// A structure, or a list of them, that a call takes as an opaque pointer, and whose fields are its facts.
#[derive(Clone, Copy, Debug)]
pub struct Described {
    /// Its host address.
    pub address: u64,
    /// Its layout.
    pub layout: &'static Layout,
    /// How many there are, if the call takes a list. Each fact is then a list too.
    pub count: Option<u64>,
    /// The call writes it.
    pub is_output: bool,
}

impl Function {
    /// Whether it exports a handle of Windows, where others of its effect give a file descriptor.
    pub fn exports_windows_handle(&self) -> bool {
        self.variant == Some(Variant::WindowsHandle)
    }
}

impl Call {
    /// The structure that its facts describe, if its function has one.
    pub fn described(&self) -> Option<Described> {
        let (parameter, layout) = match self.function.effect {
            Effect::ImportMemory => ("description", &layouts::EXTERNAL_MEMORY),
            Effect::ExternalBuffer => ("description", &layouts::EXTERNAL_BUFFER),
            Effect::ExternalLevels => ("description", &layouts::EXTERNAL_LEVELS),
            Effect::ImportSemaphore => ("description", &layouts::EXTERNAL_SEMAPHORE),
            Effect::SignalSemaphores | Effect::WaitSemaphores => ("parameters", &layouts::SEMAPHORE_STEP),
            Effect::MappedFrame => ("frame", &layouts::EGL_FRAME),
            _ => return None,
        };
        let (address, count) = (self.word(parameter), self.number("count"));
        Some(Described { address, layout, count, is_output: self.function.effect == Effect::MappedFrame })
    }

    /// The host address of the name by which it imports an object of Windows.
    pub fn descriptor_name(&self) -> Option<u64> {
        self.number("name").or_else(|| self.fact(facts::NAME)).filter(|&address| address != 0)
    }

    /// The memory object that a GL call takes an object's storage from.
    pub fn imported_storage(&self) -> Option<ImportedStorage> {
        self.has_variant(Variant::Imported)
            .then(|| ImportedStorage { memory: self.uint("memory"), offset: self.word("offset") })
    }

    /// For such a call, the one that gives the object storage of its own, in the same shape.
    pub fn without_import(&self) -> Option<Self> {
        self.imported_storage()?;
        let mut plain = self.clone();
        plain.function = Function::by_name(&self.function.name.strip_suffix("EXT")?.replace("Mem", ""))?;
        plain.args.truncate(self.args.len().checked_sub(2)?);
        if self.function.effect == Effect::BufferStorage {
            plain.args.extend([Value::Null, u64::from(gl::DYNAMIC_STORAGE_BIT).into()]);
        }
        Some(plain)
    }

    pub(super) fn fact(&self, key: &str) -> Option<u64> {
        self.details().facts.number(key)
    }

    pub(super) fn listed_fact(&self, key: &str) -> &[u64] {
        self.details().facts.get(key).map_or(&[], Value::numbers)
    }

    /// The value that an EGL call's attributes give `key`.
    pub(super) fn attribute(&self, key: u32) -> Option<u64> {
        let pairs = self.any_list(&["attributes"]).as_chunks().0;
        pairs.iter().find(|&&[given, _]| given == u64::from(key)).map(|&[_, value]| value)
    }

    pub(super) fn described_shape(&self) -> Option<ArrayShape> {
        Some(ArrayShape {
            extent: [self.fact("width")?, self.fact("height")?, self.fact("depth")?],
            format: self.fact("format")? as u32,
            channels: self.fact("channels")? as u32,
            flags: self.fact("flags").unwrap_or(0) as u32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_that_takes_imported_storage_has_a_plain_twin() {
        let calls =
            Function::all().map(|function| Call::new(function, 0, vec![1.into(); function.parameters.len()]));
        let importing: Vec<_> = calls.filter(|call| call.imported_storage().is_some()).collect();
        assert!(importing.len() >= 12);
        for call in importing {
            let plain = call.without_import().expect(call.function.name);
            assert_eq!(plain.function.effect, call.function.effect);
            assert_eq!(plain.args.len(), plain.function.parameters.len(), "{}", call.function.name);
        }
    }
}
