use cugltrace_format::Effect;
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "unregister-while-mapped",
    severity: Severity::Error,
    what: "A resource is unregistered while it is mapped.",
    why: "\
The call fails, so the resource stays registered and mapped, and its memory is never freed. Trying
again, even after unmapping, crashes inside the driver.",
    bad: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource); // still mapped
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterBuffer(&resource, buffer, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "Measured. `cuGraphicsUnregisterResource` in the CUDA Driver API does not list this error.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let (Effect::Unregister, Reason::Mapped(id)) = (scene.call.function.effect, reason) else { return None };
    let resource = &scene.sharing.resources[id];
    let message =
        format!("{} cannot be unregistered while it is mapped", words::resource(scene.gl, resource));
    let draft = Draft::new(message, scene.call, "tried to unregister it")
        .step(resource.mapping().map(|mapping| &mapping.made), "mapped here, and not unmapped since");
    Some(draft.about_resource(scene.gl, resource).help("call cuGraphicsUnmapResources first"))
}
