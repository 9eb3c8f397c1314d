use cugltrace_format::names;
use cugltrace_format::op::{BufferOp, ImageOp, Property};
use cugltrace_model::gl::{Level, ObjectId};
use cugltrace_model::sharing::{ResourceId, Shape};
use cugltrace_model::{Reason, Scene};

use crate::broken_state::BrokenState;
use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "storage-replaced",
    severity: Severity::Error,
    what: "A registered object is given new storage.",
    why: "\
CUDA keeps the size that it saw at registering. `glBufferData` and `glRenderbufferStorage` succeed,
and the two APIs then disagree about the size; `glTexImage2D` fails. This is the usual fault in code
that follows a window's size.

New storage of the same size, as in buffer orphaning, works on the measured driver and is a warning.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
glBufferData(GL_ARRAY_BUFFER, 8192, NULL, GL_DYNAMIC_DRAW); // CUDA still sees 4096 bytes
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
glBufferData(GL_ARRAY_BUFFER, 8192, NULL, GL_DYNAMIC_DRAW);
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
Measured. `cuGraphicsGLRegisterBuffer` in the CUDA Driver API makes no promise about storage that is
replaced.",
    checks: &[Check::Object(Property::GivesStorage, check_replaced), Check::Refusal(check_refused)],
};

const HELP: &str = "call cuGraphicsUnregisterResource first, and register again afterwards";

fn check_replaced(scene: &Scene, replaced: ObjectId) -> Option<Draft> {
    let (object, &id) = (&scene.gl.objects[replaced], scene.sharing.resources.of_object(replaced).first()?);
    let (old, new) = sizes(scene, id)?;
    let draft = if old == new {
        Draft::new(
            format!("{object} was given new storage while it was registered"),
            scene.call,
            "replaced it with the same size",
        )
        .severity(Severity::Warning)
        .help("update it with glBufferSubData or glTexSubImage2D, or unregister it first")
    } else {
        let message = format!("{object} was resized while it was registered: CUDA still sees {old}");
        Draft::new(message, scene.call, format!("OpenGL now has {new}"))
            .explains(BrokenState::StaleStorage(id))
            .help(HELP)
    };
    Some(draft.step(&scene.sharing.resources[id].registered, format!("registered with {old}")).about(object))
}

fn check_refused(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::TextureRegistered(id) = reason else { return None };
    let (object, (old, new)) = (&scene.gl.objects[scene.gl_object()?], sizes(scene, id)?);
    let help = if old == new { "upload with glTexSubImage2D, which keeps the storage" } else { HELP };
    let draft = Draft::new(
        format!("{object} cannot be given new storage while it is registered"),
        scene.call,
        format!("asked for {new}"),
    )
    .step(&scene.sharing.resources[id].registered, format!("registered with {old}"));
    Some(draft.explains(BrokenState::StaleStorage(id)).about(object).help(help))
}

/// The storage that CUDA sees and the storage that the call asks for. They are equal only if the storage is.
fn sizes(scene: &Scene, id: ResourceId) -> Option<(String, String)> {
    let call = scene.call;
    match scene.sharing.resources[id].shape {
        Shape::Buffer(old) => {
            let (BufferOp::BufferData { size, .. } | BufferOp::BufferStorage { size, .. }) =
                BufferOp::of(call)?
            else {
                return None;
            };
            let new = size as u64;
            let looks_alike = old != new && names::bytes(old) == names::bytes(new);
            let spell = |size| if looks_alike { format!("{size} bytes") } else { names::bytes(size) };
            Some((spell(old), spell(new)))
        }
        Shape::Image(old) => {
            let (ImageOp::TextureImage { internal_format: format, .. }
            | ImageOp::TextureStorage { internal_format: format, .. }
            | ImageOp::RenderbufferStorage { internal_format: format, .. }) = ImageOp::of(call)?
            else {
                return None;
            };
            Some((old.base.to_string(), Level { format, extent: call.image_region().extent }.to_string()))
        }
        Shape::Unknown => None,
    }
}
