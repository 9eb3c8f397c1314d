use cugltrace_format::Effect;
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "invalid-flags",
    severity: Severity::Error,
    what: "Flags to register or map with do not apply.",
    why: "\
A buffer takes none, read-only or write-discard, and only one of them. An image also takes the
surface and gather flags. The map flags are the first three alone.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, CU_GRAPHICS_REGISTER_FLAGS_NONE);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
`cuGraphicsGLRegisterBuffer`, `cuGraphicsGLRegisterImage` and `cuGraphicsResourceSetMapFlags` in the
CUDA Driver API.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let call = Some(scene.call).filter(|_| reason == Reason::InvalidFlags)?;
    let help = match call.function.effect {
        Effect::SetMapFlags => {
            "pass one of CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE, CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY and \
             CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD"
        }
        _ if call.arg("image").is_none() => {
            "for a buffer, pass one of CU_GRAPHICS_REGISTER_FLAGS_NONE, CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY and \
             CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD"
        }
        _ => {
            "pass CU_GRAPHICS_REGISTER_FLAGS_NONE, or combine CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY or \
             CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD with CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST and \
             CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER"
        }
    };
    let message =
        format!("{} does not take the flags {:#x}", words::this_function(scene), call.number("flags")?);
    let draft = Draft::new(message, call, "passed them here").help(help);
    let object =
        scene.object_to_register().or_else(|| scene.sharing.resources[scene.resources().next()?].object);
    Some(object.into_iter().fold(draft, |draft, id| draft.about(&scene.gl.objects[id])))
}
