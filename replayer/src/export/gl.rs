//! GL calls as C.

use cugltrace_format::names::gl;
use cugltrace_format::{Effect, Function, Scalar, Type};
use cugltrace_model::Scene;

use super::program::{Helper, Program, checked, expected_error};
use super::{Api, shader, text};

/// Room for arrays that a draw reads from the host, whose size the trace does not give.
const CLIENT_ARRAY_SIZE: u64 = 64 << 20;

impl Program<'_> {
    pub(super) fn gl_call(&mut self, scene: &Scene) -> Option<String> {
        use Effect::*;
        let call = scene.call;
        let needs_more = matches!(
            call.function.effect,
            StoreQuery | ExternalImage | GlExternal | BeginFeedback | EndFeedback | BindFeedback
        ) || ["memory", "xfb"].iter().any(|name| call.arg(name).is_some());
        let name = desktop_name(call.function).filter(|_| !needs_more)?;
        let arguments = (0..call.args.len())
            .map(|position| self.gl_argument(scene, position))
            .collect::<Option<Vec<_>>>()?;
        self.helpers.insert(Helper::Gl);
        if let Some((stage, source)) = shader::stand_in(scene) {
            self.helpers.insert(Helper::Shader);
            self.line(format!("use_shader({stage},"));
            source.iter().for_each(|line| {
                self.line(format!(
                    "           {}",
                    text::literal(&format!("{line}\n")).replace("\\012", "\\n")
                ))
            });
            self.line(");".to_owned());
        }
        let unchecked = || format!("GL_ENTRY({name})({})", arguments.join(", "));
        Some(match call.function.returns {
            // Asking for the error between glBegin and glEnd is itself one.
            _ if call.function.effect == Begin => unchecked(),
            Some(Scalar::Sync) => {
                format!("{} = {}", self.output(scene, 0, Scalar::Sync, call.returned.number()), unchecked())
            }
            _ => checked("GL", expected_error(scene).map(|error| gl::ENUMS.spell(error)), name, &arguments),
        })
    }

    fn gl_argument(&mut self, scene: &Scene, position: usize) -> Option<String> {
        let (call, parameter) = (scene.call, &scene.call.function.parameters[position]);
        let is_bound =
            |target| scene.gl_context().is_some_and(|context| context.bound_buffer(target).is_some());
        let (is_offset, size) = match parameter.ty {
            Type::Pixels | Type::OutPixels => {
                let transfer = scene.transfer();
                let size = transfer.map_or(Some(0), |transfer| transfer.span.or(call.number("bufSize")));
                (transfer.is_some_and(|transfer| transfer.buffer.is_some()), size)
            }
            Type::Scalar(Scalar::Pointer) => {
                let is_offset = match parameter.name {
                    "pointer" => is_bound(gl::ARRAY_BUFFER),
                    "indices" => is_bound(gl::ELEMENT_ARRAY_BUFFER) && !call.function.name.contains("Multi"),
                    "indirect" => is_bound(gl::DRAW_INDIRECT_BUFFER),
                    _ => false,
                };
                (is_offset, Some(CLIENT_ARRAY_SIZE))
            }
            Type::Scalar(Scalar::Opaque) if call.function.effect == Effect::Clear => (false, Some(16)),
            _ => return self.argument(scene, position, Api::Driver),
        };
        match (call.args[position].number()?, size) {
            (0, _) => Some("NULL".to_owned()),
            (offset, _) if is_offset => Some(format!("(void *){offset}u")),
            (_, Some(size)) => Some(self.host(call, size)),
            (_, None) => (call.function.effect == Effect::TextureImage).then(|| "NULL".to_owned()),
        }
    }
}

/// The name under which desktop GL's headers declare a function, if they do.
fn desktop_name(function: &'static Function) -> Option<&'static str> {
    const ONLY_IN_ES: [&str; 5] =
        ["OES", "Texture2DMultisampleEXT", "MultisampleMultiviewOVR", "Attribs2DEXT", "Attribs3DEXT"];
    // `EXT_direct_state_access` differs from the core functions of the same names in making objects on first use.
    let is_own_function =
        ["Named", "EnableVertexArray", "DisableVertexArray"].iter().any(|part| function.name.contains(part));
    let stem = ["EXT", "OES", "KHR", "NV"].iter().find_map(|suffix| function.name.strip_suffix(suffix));
    let core =
        stem.and_then(Function::by_name).filter(|core| core.parameters.len() == function.parameters.len());
    match core {
        Some(core) if !is_own_function => Some(core.name),
        _ => (!ONLY_IN_ES.iter().any(|end| function.name.ends_with(end))).then_some(function.name),
    }
}
