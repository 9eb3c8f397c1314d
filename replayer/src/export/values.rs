//! Arguments as C expressions.

use cugltrace_format::names::gl;
use cugltrace_format::op::{Property, StreamHandle};
use cugltrace_format::{Scalar, Type, Value, runtime};
use cugltrace_model::Scene;

use super::program::Program;
use super::text;
use super::variables::{Api, Expr, c_type};
use crate::handles::Handle;

/// The longest list that a call is given room to write.
const MOST_OUTPUTS: u64 = 1 << 16;
/// The bytes of the largest texel: four 32-bit channels.
pub(super) const LARGEST_TEXEL: u64 = 16;

fn is_gl_name(scalar: Scalar) -> bool {
    scalar.handle().is_some_and(|kind| kind.noun.is_none())
}

/// A number that is no name or handle.
pub(super) fn constant(scalar: Scalar, word: u64, api: Api) -> String {
    /// Desktop GL's headers lack these.
    const ES_ONLY: [u32; 3] = [gl::HALF_FLOAT_OES, gl::TEXTURE_EXTERNAL_OES, gl::BGRA8_EXT];
    match (scalar, scalar.group()) {
        (Scalar::Enum, _) if word == 0 || ES_ONLY.contains(&(word as u32)) => format!("{word:#x}"),
        (_, Some(group)) if api == Api::Runtime => runtime::flags(&group.spell(word as u32)),
        (_, Some(group)) => group.spell(word as u32),
        (Scalar::Float, _) => match f32::from_bits(word as u32) {
            float if float.is_finite() => format!("{float:?}f"),
            float if float.is_nan() => "(0.0f / 0.0f)".to_owned(),
            float => format!("({:?}f / 0.0f)", float.signum()),
        },
        (Scalar::Double, _) => constant(Scalar::Float, (f64::from_bits(word) as f32).to_bits().into(), api),
        (Scalar::Bits, _) if word > 9 => format!("{word:#x}"),
        _ if word > i64::MAX as u64 && (!scalar.is_signed() || word == 1 << 63) => format!("{word:#x}"),
        _ => (word as i64).to_string(),
    }
}

impl Program<'_> {
    /// The argument at `position`, for a function of `api`. `None` if the trace lacks what it needs.
    pub(super) fn argument(&mut self, scene: &Scene, position: usize, api: Api) -> Option<String> {
        let (call, length) = (scene.call, scene.call.stated_length(position));
        let is_whole = |recorded: usize| length.is_none_or(|length| length <= recorded as u64);
        Some(match (call.function.parameters[position].ty, &call.args[position]) {
            (Type::Scalar(scalar), value) => self.input(scene, position, scalar, value.number()?, api)?.text,
            (_, Value::Null) => "NULL".to_owned(),
            (Type::Out(scalar), value) => {
                let variable = self.output(scene, position, scalar, value.number());
                let cast = self.cast(scalar, api).map(|ty| format!("({ty} *)")).unwrap_or_default();
                format!("{cast}&{variable}")
            }
            (Type::OutList(scalar, _), value) => {
                let length = length.filter(|&length| length <= MOST_OUTPUTS)?;
                self.output_list(scene, position, scalar, value.numbers(), length)
            }
            (Type::OutStruct(layout), _) => format!("&({}){{0}}", layout.name),
            (Type::List(scalar, _), value) if is_whole(value.numbers().len()) => {
                let items =
                    value.numbers().iter().map(|&word| self.input(scene, position, scalar, word, api));
                let ty = c_type(scalar, api).0;
                match &items.collect::<Option<Vec<_>>>()?[..] {
                    [] => format!("({ty}[]){{0}}"),
                    [one] if one.is_variable => format!("&{one}"),
                    items => format!(
                        "({ty}[]){{{}}}",
                        Vec::from_iter(items.iter().map(Expr::to_string)).join(", ")
                    ),
                }
            }
            (Type::Text(_), Value::Text(value)) if is_whole(value.len()) => text::literal(value),
            (Type::Bytes(_) | Type::OutBytes(_), _) => self.host(call, length?),
            (Type::Texel, _) => self.host(call, LARGEST_TEXEL),
            _ => return None,
        })
    }

    /// The arguments that hold these types, of which the call has one each.
    pub(super) fn arguments_of(&mut self, scene: &Scene, types: &[Scalar], api: Api) -> Option<Vec<String>> {
        let parameters = scene.call.function.parameters;
        let position = |scalar| parameters.iter().position(|parameter| parameter.ty.scalar() == Some(scalar));
        types.iter().map(|&scalar| self.argument(scene, position(scalar)?, api)).collect()
    }

    /// One number that a call is given, which does not depend on its neighbours.
    pub(super) fn value(&self, scene: &Scene, scalar: Scalar, word: u64, api: Api) -> Option<String> {
        self.input(scene, 0, scalar, word, api).map(|expression| expression.text)
    }

    /// One number in the parameter at `position`.
    fn input(&self, scene: &Scene, position: usize, scalar: Scalar, word: u64, api: Api) -> Option<Expr> {
        let Some(handle) = Handle::of(scene.gl_context(), scene.call, position, scalar, word) else {
            return match scalar {
                Scalar::Opaque => (word == 0).then(|| Expr::new("NULL", scalar)),
                Scalar::Labelled | Scalar::Kernel | Scalar::Module => None,
                _ => Some(Expr::new(constant(scalar, word, api), scalar)),
            };
        };
        let text = match (self.variable(scene, handle), handle.scalar, word) {
            (Some(known), ..) => match self.cast(handle.scalar, api) {
                _ if scalar == Scalar::Opaque => return Some(known),
                _ if known.is_pinned() && api == Api::Driver => format!("(CUdeviceptr)({known})"),
                Some(ty) if known.is_variable => format!("({ty}){known}"),
                Some(ty) => format!("({ty})({known})"),
                None => return Some(known),
            },
            (_, Scalar::Stream, 0 | StreamHandle::LEGACY | StreamHandle::PER_THREAD) => {
                self.default_stream(scene, word, api).to_owned()
            }
            (_, scalar, _) if is_gl_name(scalar) => word.to_string(),
            (_, Scalar::DevicePointer | Scalar::SurfaceObject | Scalar::TextureObject, 0) => "0".to_owned(),
            (.., 0) => "NULL".to_owned(),
            // A handle that no call made is either the fault, or comes from a call that is not traced.
            _ if scene.call.succeeded() => return None,
            _ => format!("({}){word:#x}", c_type(handle.scalar, api).0),
        };
        Some(Expr::new(text, handle.scalar))
    }

    /// The variable for a handle, or for an address its variable plus an offset.
    pub(super) fn variable(&self, scene: &Scene, handle: Handle) -> Option<Expr> {
        let whole = handle.whole(scene);
        // With no GL context a name is in no share group, but the program still means its own object.
        let in_any_group = || {
            let mut groups = scene.gl.contexts().filter(|_| handle.scope == 0 && is_gl_name(handle.scalar));
            groups.find_map(|context| self.variables.get(Handle { scope: context.group, ..handle }))
        };
        let (start, variable) = match self.variables.get(whole).or_else(in_any_group) {
            Some(variable) => (whole.value, variable),
            None if handle.scalar == Scalar::DevicePointer => {
                self.variables.scratch_at(handle.value).map(|(range, variable)| (range.start, variable))?
            }
            None => return None,
        };
        let cast = if variable.is_pointer(self.api) { "(char *)" } else { "" };
        Some(match handle.value - start {
            0 => variable.clone(),
            offset => Expr::new(format!("{cast}{variable} + {offset}"), variable.ty),
        })
    }

    /// The variable that takes an output, whose recorded value is `word`.
    pub(super) fn output(
        &mut self,
        scene: &Scene,
        position: usize,
        scalar: Scalar,
        word: Option<u64>,
    ) -> String {
        let handle = word.and_then(|word| Handle::of(scene.gl_context(), scene.call, position, scalar, word));
        if let Some(known) = handle.and_then(|handle| self.variables.get(handle))
            && !scene.call.function.effect.is(Property::MakesHandle)
            && !known.is_pinned()
        {
            return known.text.clone();
        }
        let (ty, stem) = c_type(scalar, self.api);
        let variable = self.variables.declare(ty, stem, None);
        if let Some(handle) = handle.filter(|handle| handle.value != 0) {
            self.variables.bind(handle, variable.clone(), scalar);
        }
        variable
    }

    fn output_list(
        &mut self,
        scene: &Scene,
        position: usize,
        scalar: Scalar,
        words: &[u64],
        length: u64,
    ) -> String {
        if length <= 1 {
            return format!("&{}", self.output(scene, position, scalar, words.first().copied()));
        }
        let (ty, stem) = c_type(scalar, self.api);
        let array = self.variables.declare(ty, stem, Some(length));
        for (at, &word) in (0..length).zip(words) {
            if let Some(handle) = Handle::of(scene.gl_context(), scene.call, position, scalar, word) {
                self.variables.bind(handle, format!("{array}[{at}]"), scalar);
            }
        }
        array
    }

    /// The C type to which the program's own variables of `scalar` must be cast for a function of `api`.
    fn cast(&self, scalar: Scalar, api: Api) -> Option<&'static str> {
        let differs = matches!(
            scalar,
            Scalar::Resource | Scalar::Array | Scalar::MipmappedArray | Scalar::DevicePointer
        );
        (differs && api != self.api).then(|| c_type(scalar, api).0)
    }

    /// The program as a whole decides what the null stream is, so a call that meant the other says so.
    fn default_stream(&self, scene: &Scene, word: u64, api: Api) -> &'static str {
        let is_legacy = word == StreamHandle::LEGACY
            || self.has_per_thread_streams && !scene.call.function.has_per_thread_stream();
        match (word, api) {
            (StreamHandle::PER_THREAD, Api::Runtime) => "cudaStreamPerThread",
            (StreamHandle::PER_THREAD, Api::Driver) => "CU_STREAM_PER_THREAD",
            (_, Api::Runtime) if is_legacy => "cudaStreamLegacy",
            (_, Api::Driver) if is_legacy => "CU_STREAM_LEGACY",
            _ => "NULL",
        }
    }
}
