//! Arguments as C expressions, and the variables that stand for names and handles.

use std::collections::BTreeMap;

use cugltrace_format::names::gl;
use cugltrace_format::table::Length;
use cugltrace_format::{Effect, Scalar, Type, Value, runtime};
use cugltrace_model::Scene;
use rustc_hash::FxHashMap;

use super::program::Program;
use super::{Api, text};
use crate::handles::Handle;

/// The longest list that a call is given room to write.
const MOST_OUTPUTS: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Variables {
    /// By C type, each declarator.
    pub declared: BTreeMap<&'static str, Vec<String>>,
    counts: FxHashMap<&'static str, u32>,
    by_handle: FxHashMap<Handle, String>,
}

impl Variables {
    /// Declares a variable, or an array of `length`, with the next number after `stem`.
    pub fn declare(&mut self, ty: &'static str, stem: &'static str, length: Option<u64>) -> String {
        let count = self.counts.entry(stem).or_default();
        *count += 1;
        let name = format!("{stem}{count}");
        let (base, star) = ty.strip_suffix(" *").map_or((ty, ""), |base| (base, "*"));
        let length = length.map(|length| format!("[{length}]")).unwrap_or_default();
        self.declared.entry(base).or_default().push(format!("{star}{name}{length}"));
        name
    }

    pub fn get(&self, handle: Handle) -> Option<&str> {
        self.by_handle.get(&handle).map(String::as_str)
    }

    pub fn bind(&mut self, handle: Handle, variable: String) {
        self.by_handle.insert(handle, variable);
    }
}

/// The C type of a scalar in one of CUDA's interfaces, and what its variables are called.
fn c_type(scalar: Scalar, api: Api) -> (&'static str, &'static str) {
    use Scalar::*;
    let either = |runtime, driver| if api == Api::Runtime { runtime } else { driver };
    match scalar {
        Buffer => ("GLuint", "buffer"),
        Texture => ("GLuint", "texture"),
        Renderbuffer => ("GLuint", "renderbuffer"),
        Framebuffer => ("GLuint", "framebuffer"),
        VertexArray => ("GLuint", "vertex_array"),
        Sync => ("GLsync", "fence"),
        GlContext => ("EGLContext", "gl_context"),
        Context => ("CUcontext", "context"),
        Stream => (either("cudaStream_t", "CUstream"), "stream"),
        Event => (either("cudaEvent_t", "CUevent"), "event"),
        Graph => (either("cudaGraph_t", "CUgraph"), "graph"),
        GraphExecutable => (either("cudaGraphExec_t", "CUgraphExec"), "executable"),
        Resource => (either("cudaGraphicsResource_t", "CUgraphicsResource"), "resource"),
        Array => (either("cudaArray_t", "CUarray"), "array"),
        MipmappedArray => (either("cudaMipmappedArray_t", "CUmipmappedArray"), "levels"),
        SurfaceObject => (either("cudaSurfaceObject_t", "CUsurfObject"), "surface_object"),
        TextureObject => (either("cudaTextureObject_t", "CUtexObject"), "texture_object"),
        DevicePointer | AnyPointer => (either("void *", "CUdeviceptr"), "pointer"),
        Opaque => ("void *", "pinned"),
        Size => ("size_t", "size"),
        Long | Int64 => ("GLint64", "value"),
        Int => ("int", "value"),
        Device => ("int", "device"),
        Float => ("float", "value"),
        _ => ("unsigned", "count"),
    }
}

/// Whether the two interfaces' types for a scalar need a cast between them.
fn differs_by_api(scalar: Scalar) -> bool {
    matches!(
        scalar,
        Scalar::Resource
            | Scalar::Array
            | Scalar::MipmappedArray
            | Scalar::DevicePointer
            | Scalar::AnyPointer
    )
}

fn is_gl_name(scalar: Scalar) -> bool {
    c_type(scalar, Api::Driver).0 == "GLuint"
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
        (Scalar::Bits, _) if word > 9 => format!("{word:#x}"),
        _ if word > i64::MAX as u64 && (!scalar.is_signed() || word == 1 << 63) => format!("{word:#x}"),
        _ => (word as i64).to_string(),
    }
}

impl Program<'_> {
    /// The argument at `position`, for a function of `api`. `None` if the trace lacks what it needs.
    pub(super) fn argument(&mut self, scene: &Scene, position: usize, api: Api) -> Option<String> {
        let call = scene.call;
        let count = |name| call.number(name).map(|count| (count as i64).max(0) as u64);
        Some(match (call.function.parameters[position].ty, &call.args[position]) {
            (Type::Scalar(scalar), value) => self.input(scene, position, scalar, value.number()?, api)?,
            (_, Value::Null) => "NULL".to_owned(),
            (Type::Out(scalar), value) => {
                let variable = self.output(scene, position, scalar, value.number());
                self.cast(format!("&{variable}"), scalar, api, " *")
            }
            (Type::OutList(scalar, Length::Parameter(name)), value) => {
                let length = count("capacity").or(count(name)).filter(|&length| length <= MOST_OUTPUTS)?;
                self.output_list(scene, position, scalar, value.numbers(), length)
            }
            (Type::OutStruct(layout), _) => format!("&({}){{0}}", layout.name),
            (Type::List(scalar, length), value) => {
                let words = value.numbers();
                if let Length::Parameter(name) = length {
                    (count(name)? <= words.len() as u64).then_some(())?;
                }
                let items = words.iter().map(|&word| self.input(scene, position, scalar, word, api));
                match &items.collect::<Option<Vec<_>>>()?[..] {
                    [] => format!("({}[]){{0}}", c_type(scalar, api).0),
                    [one] if one.starts_with(|first: char| first.is_ascii_lowercase()) => format!("&{one}"),
                    items => format!("({}[]){{{}}}", c_type(scalar, api).0, items.join(", ")),
                }
            }
            (Type::Text(length), Value::Text(value)) => {
                (length.and_then(count).unwrap_or(0) <= value.len() as u64).then(|| text::literal(value))?
            }
            (Type::Bytes(size) | Type::OutBytes(size), _) => self.host(call, count(size)?),
            (Type::Texel, _) => self.host(call, 16),
            _ => return None,
        })
    }

    /// The argument called `name`.
    pub(super) fn named(&mut self, scene: &Scene, name: &str, api: Api) -> Option<String> {
        self.argument(scene, scene.call.function.position(name)?, api)
    }

    /// One number that a call is given.
    pub(super) fn input(
        &mut self,
        scene: &Scene,
        position: usize,
        scalar: Scalar,
        word: u64,
        api: Api,
    ) -> Option<String> {
        let Some(handle) = Handle::of(scene.gl_context(), scene.call, position, scalar, word) else {
            return match scalar {
                Scalar::Opaque => (word == 0).then(|| "NULL".to_owned()),
                Scalar::Labelled | Scalar::Kernel | Scalar::Module => None,
                _ => Some(constant(scalar, word, api)),
            };
        };
        if let Some(expression) = self.variable(scene, handle) {
            let is_pinned = expression.contains("pinned") && scalar != Scalar::Opaque && api == Api::Driver;
            return Some(match scalar {
                _ if is_pinned => format!("(CUdeviceptr)({expression})"),
                Scalar::Opaque => expression,
                _ => self.cast(expression, handle.scalar, api, ""),
            });
        }
        let ty = c_type(handle.scalar, api).0;
        match (handle.scalar, word) {
            (Scalar::Stream, 0..=2) => Some(self.default_stream(scene, word, api)),
            (scalar, _) if is_gl_name(scalar) => Some(word.to_string()),
            (Scalar::DevicePointer | Scalar::SurfaceObject | Scalar::TextureObject, 0) => {
                Some("0".to_owned())
            }
            (_, 0) => Some("NULL".to_owned()),
            // A handle that no call made is either the fault, or comes from a call that is not traced.
            _ => (!scene.call.succeeded()).then(|| format!("({ty}){word:#x}")),
        }
    }

    /// The variable for a handle, or for an address its variable plus an offset.
    pub(super) fn variable(&self, scene: &Scene, handle: Handle) -> Option<String> {
        let whole = handle.whole(scene);
        // With no GL context a name is in no share group, but the program still means its own object.
        let in_any_group = || {
            let mut groups = scene.gl.contexts().filter(|_| handle.scope == 0 && is_gl_name(handle.scalar));
            groups.find_map(|context| self.variables.get(Handle { scope: context.group, ..handle }))
        };
        let variable = self.variables.get(whole).or_else(in_any_group)?;
        Some(match handle.value - whole.value {
            0 => variable.to_owned(),
            offset if self.api == Api::Runtime || variable.starts_with("pinned") => {
                format!("(char *){variable} + {offset}")
            }
            offset => format!("{variable} + {offset}"),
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
        use Effect::*;
        let handle = word.and_then(|word| Handle::of(scene.gl_context(), scene.call, position, scalar, word));
        let gives_the_same_again = matches!(
            scene.call.function.effect,
            RetainPrimary | PopCudaContext | Map | MappedPointer | MappedArray | MappedLevels | ArrayLevel
        );
        let known = handle.and_then(|handle| self.variables.get(handle));
        if let Some(variable) =
            known.filter(|variable| gives_the_same_again && !variable.starts_with("pinned"))
        {
            return variable.to_owned();
        }
        let (ty, stem) = c_type(scalar, self.api);
        let variable = self.variables.declare(ty, stem, None);
        handle
            .filter(|handle| handle.value != 0)
            .into_iter()
            .for_each(|handle| self.variables.bind(handle, variable.clone()));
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
            let handle = Handle::of(scene.gl_context(), scene.call, position, scalar, word);
            handle.into_iter().for_each(|handle| self.variables.bind(handle, format!("{array}[{at}]")));
        }
        array
    }

    /// An expression of the program's own interface, for a function of `api`.
    fn cast(&self, expression: String, scalar: Scalar, api: Api, pointer: &str) -> String {
        match api != self.api && differs_by_api(scalar) {
            true if expression.contains(' ') => format!("({}{pointer})({expression})", c_type(scalar, api).0),
            true => format!("({}{pointer}){expression}", c_type(scalar, api).0),
            false => expression,
        }
    }

    /// The program as a whole decides what the null stream is, so a call that meant the other says so.
    pub(super) fn default_stream(&self, scene: &Scene, word: u64, api: Api) -> String {
        let is_legacy =
            word == 1 || self.has_per_thread_streams && !scene.call.function.has_per_thread_stream();
        match (word, api) {
            (2, Api::Runtime) => "cudaStreamPerThread",
            (2, Api::Driver) => "CU_STREAM_PER_THREAD",
            (_, Api::Runtime) if is_legacy => "cudaStreamLegacy",
            (_, Api::Driver) if is_legacy => "CU_STREAM_LEGACY",
            _ => "NULL",
        }
        .to_owned()
    }
}
