use cugltrace_format::names::gl;
use cugltrace_format::op::Property;
use cugltrace_model::gl::{ObjectId, Role, Use};
use cugltrace_model::sharing::ResourceId;
use cugltrace_model::{Reason, Scene};

use crate::broken_state::BrokenState;
use crate::draft::{Draft, site_key};
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "gl-use-while-cuda-mapped",
    severity: Severity::Error,
    what: "GL reads or writes an object that CUDA has mapped.",
    why: "\
Between map and unmap the object is CUDA's. Nothing orders GL's access against CUDA's work, so GL
sees old or half-written data, most often with no error. Only `glMapBuffer` fails.

The rule counts every way that GL reaches an object: directly, as a pixel buffer or attachment, as a
draw's enabled array, index or indirect buffer, as transform feedback, through a buffer texture or
view, or through a binding that the current program uses. That includes the calls of display lists.
An attachment counts only if the draw or read buffers, colour masks, scissor and discard let the
call reach it.

What is not proven gets a note: an object that is bound but not known to be used, a conditional
draw, or a draw in a display list that changes such state itself.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
launch(pointer, 0);
glGetBufferSubData(GL_ARRAY_BUFFER, 0, 4096, bytes); // may not see the kernel's writes
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
launch(pointer, 0);
cuGraphicsUnmapResources(1, &resource, 0);
glGetBufferSubData(GL_ARRAY_BUFFER, 0, 4096, bytes);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`cuGraphicsMapResources` in the CUDA Driver API: the results of such an access are undefined.",
    checks: &[
        Check::Use(check_use),
        Check::Refusal(check_refusal),
        Check::Object(Property::GivesStorage, check_upload),
    ],
};

const HELP: &str = "call cuGraphicsUnmapResources before GL uses it, and map it again afterwards";
const HELP_IF_USED: &str = "if this call does use it, unmap it first";

fn check_use(scene: &Scene, used: &Use) -> Option<Draft> {
    let object = &scene.gl.objects[used.object];
    let resource = scene.sharing.resources.mapped_id_of(used.object)?;
    let verb = match used.role {
        // A shader may do either.
        Role::Program(gl::SHADER_STORAGE_BUFFER | gl::ATOMIC_COUNTER_BUFFER, _) => "used",
        _ if used.writes => "wrote",
        _ => "read",
    };
    if let Role::OnlyBound(target, index) = used.role {
        let message =
            format!("{object} was bound to {} while CUDA had it mapped", words::binding(target, index));
        let draft = draft(scene, resource, message, "bound here, but not known to be used".to_owned())?;
        return Some(draft.severity(Severity::Note).help(HELP_IF_USED));
    }
    let mut how = words::role(used.role);
    if let Some(other) = used.through {
        how += &format!(", by way of {}", scene.gl.objects[other]);
    }
    if let Some(doubt) = used.doubt {
        let message = format!("OpenGL may have used {object} while CUDA had it mapped");
        let draft = draft(scene, resource, message, format!("may have used it{how}"))?;
        return Some(draft.severity(Severity::Note).note(words::unseen_in_gl(doubt)).help(HELP_IF_USED));
    }
    draft(
        scene,
        resource,
        format!("OpenGL {verb} {object} while CUDA had it mapped"),
        format!("{verb} it{how}"),
    )
}

fn check_refusal(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::MappedByCuda(id) = reason else { return None };
    let named = words::resource(scene.gl, &scene.sharing.resources[id]);
    let message = format!("OpenGL cannot map {named} while CUDA has it mapped");
    draft(scene, id, message, "tried to map it too".to_owned())
}

fn check_upload(scene: &Scene, id: ObjectId) -> Option<Draft> {
    if scene.call.function.effect.is(Property::External) {
        return None;
    }
    let (object, resource) = (&scene.gl.objects[id], scene.sharing.resources.mapped_id_of(id)?);
    let message = format!("OpenGL gave {object} new storage while CUDA had it mapped");
    draft(scene, resource, message, "replaced its contents".to_owned())
}

fn draft(scene: &Scene, id: ResourceId, message: String, note: String) -> Option<Draft> {
    let resource = &scene.sharing.resources[id];
    let mapped = &resource.mapping()?.made;
    // A draw has no source line of its own, so the map tells such faults apart.
    let draft =
        Draft::new(message, scene.call, note).step(mapped, "mapped for CUDA here").apart_by(site_key(mapped));
    // If its unmap has failed, as after a kernel's fault, that is the finding.
    let draft = draft.knock_on_of(BrokenState::StillMapped(id), "so CUDA still had it mapped at this call");
    Some(draft.about_resource(scene.gl, resource).help(HELP))
}
