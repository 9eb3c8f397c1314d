use cugltrace_format::op::{CudaOp, ObjectKind, Op, RegisterOp, ResourceOp};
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

const MAP_HELP: &str = "pass one of CU_GRAPHICS_MAP_RESOURCE_FLAGS_NONE, \
    CU_GRAPHICS_MAP_RESOURCE_FLAGS_READ_ONLY and CU_GRAPHICS_MAP_RESOURCE_FLAGS_WRITE_DISCARD";
const BUFFER_HELP: &str = "for a buffer, pass one of CU_GRAPHICS_REGISTER_FLAGS_NONE, \
    CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY and CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD";
const IMAGE_HELP: &str = "pass CU_GRAPHICS_REGISTER_FLAGS_NONE, or combine \
    CU_GRAPHICS_REGISTER_FLAGS_READ_ONLY or CU_GRAPHICS_REGISTER_FLAGS_WRITE_DISCARD with \
    CU_GRAPHICS_REGISTER_FLAGS_SURFACE_LDST and CU_GRAPHICS_REGISTER_FLAGS_TEXTURE_GATHER";

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let (Reason::InvalidFlags, Op::Cuda(op)) = (reason, scene.call.op()) else { return None };
    let (flags, help) = match op {
        CudaOp::Resource(ResourceOp::SetMapFlags { flags }) => (flags, MAP_HELP),
        CudaOp::Register(RegisterOp::Register { kind: ObjectKind::Buffer, flags, .. }) => {
            (flags, BUFFER_HELP)
        }
        CudaOp::Register(RegisterOp::Register { flags, .. }) => (flags, IMAGE_HELP),
        _ => return None,
    };
    let message = format!("{} does not take the flags {flags:#x}", words::this_function(scene));
    let object =
        scene.object_to_register().or_else(|| scene.sharing.resources[scene.resources().next()?].object);
    Some(Draft::new(message, scene.call, "passed them here").help(help).about_id(scene.gl, object))
}
