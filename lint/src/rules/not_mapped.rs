use cugltrace_format::Effect;
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "not-mapped",
    severity: Severity::Error,
    what: "A call needs a resource that is mapped, and it is not.",
    why: "\
Registering does not map. A resource has a pointer or array, and can be unmapped, only after
`cuGraphicsMapResources`.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource); // not mapped
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "`cuGraphicsResourceGetMappedPointer` and `cuGraphicsUnmapResources` in the CUDA Driver API.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let is_unmap = scene.call.function.effect == Effect::UnmapResources;
    let (id, note, help) = match reason {
        Reason::ListedTwice(id) if is_unmap => (id, "listed it twice", "list each resource once"),
        Reason::NotMapped(id) if is_unmap => {
            (id, "tried to unmap it", "unmap once for each map that succeeded")
        }
        Reason::NotMapped(id) => (id, "asked for its memory", "call cuGraphicsMapResources first"),
        _ => return None,
    };
    let resource = &scene.sharing.resources[id];
    let message = format!("{} is not mapped for CUDA", words::resource(scene.gl, resource));
    let draft = Draft::new(message, scene.call, note).about_resource(scene.gl, resource).help(help);
    Some(match &resource.unmapped {
        Some(unmap) => draft.step(unmap, "unmapped here"),
        None if resource.maps == 0 => draft.step(&resource.registered, "registered here, and never mapped"),
        None => draft,
    })
}
