use cugltrace_format::Effect;
use cugltrace_model::Scene;
use cugltrace_model::sharing::Resource;

use crate::broken_state::BrokenState;
use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity};

pub(crate) static RULE: Rule = Rule {
    id: "deleted-while-registered",
    severity: Severity::Warning,
    what: "A GL object is deleted before it is unregistered.",
    why: "\
The measured driver keeps the storage alive until it is unregistered, but nothing promises that. GL
may also give the name to a new object, while CUDA goes on using the old one.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
glDeleteBuffers(1, &buffer);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsUnregisterResource(resource);
glDeleteBuffers(1, &buffer);
",
    ),
    source: "\
\"OpenGL Interoperability\" in the CUDA C++ Programming Guide unregisters first. That the storage
lives on was measured.",
    checks: &[Check::Resource(&[Effect::MapResources, Effect::Unregister], check)],
};

fn check(scene: &Scene, resource: &Resource) -> Option<Draft> {
    let object = &scene.gl.objects[resource.object.filter(|_| resource.ended().is_none())?];
    let deleted = object.deleted.as_ref()?;
    let state = if resource.mapping().is_some() { "mapped" } else { "registered" };
    let note = if deleted.function.effect == Effect::DeleteObjects {
        "deleted here"
    } else {
        "deleted here, with its last context"
    };
    let draft = Draft::new(format!("{object} was deleted while it was {state}"), deleted, note)
        .step(&resource.registered, "registered here")
        .call(scene.call, "used after that")
        .follows(BrokenState::Replaced(resource.number));
    Some(draft.once_for(resource).about(object).help("call cuGraphicsUnregisterResource before deleting it"))
}
