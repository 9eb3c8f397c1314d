use cugltrace_format::Effect;
use cugltrace_model::{Reason, Scene};

use crate::draft::Draft;
use crate::rule::Check;
use crate::{Example, Rule, Severity, words};

pub(crate) static RULE: Rule = Rule {
    id: "wrong-accessor",
    severity: Severity::Error,
    what: "A pointer is asked of an image, or an array of a buffer.",
    why: "\
A buffer maps to a device pointer. A texture or renderbuffer maps to an array, which kernels reach
through a surface or texture object.",
    bad: Example::C(
        "
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsResourceGetMappedPointer(&pointer, &size, resource); // a texture has no pointer
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    good: Example::C(
        "
cuGraphicsGLRegisterImage(&resource, texture, GL_TEXTURE_2D, 0);
cuGraphicsMapResources(1, &resource, 0);
cuGraphicsSubResourceGetMappedArray(&array, resource, 0, 0);
cuGraphicsUnmapResources(1, &resource, 0);
cuGraphicsUnregisterResource(resource);
",
    ),
    source: "\
`cuGraphicsResourceGetMappedPointer` and `cuGraphicsSubResourceGetMappedArray` in the CUDA Driver
API.",
    checks: &[Check::Refusal(check)],
};

fn check(scene: &Scene, reason: Reason) -> Option<Draft> {
    let Reason::WrongAccessor(id) = reason else { return None };
    let resource = &scene.sharing.resources[id];
    let (asked, has, help) = match scene.call.function.effect {
        Effect::MappedPointer => (
            "a pointer",
            "an array",
            "call cuGraphicsSubResourceGetMappedArray, then copy to the array or make a surface of it",
        ),
        _ => ("an array", "a pointer", "call cuGraphicsResourceGetMappedPointer"),
    };
    let message = format!("{} maps to {has}, not {asked}", words::resource(scene.gl, resource));
    let draft = Draft::new(message, scene.call, format!("asked for {asked}"))
        .step(&resource.registered, "registered here");
    Some(draft.about_resource(scene.gl, resource).help(help))
}
